// The figures of a class, and which class is too rare for accuracy to see.

import { el } from "./dom.js";
import { count, decimal, percent, same } from "./format.js";
import { figureTable } from "./layout.js";

const RARE_RATIO = 7; // times as many examples

export const CLASS_FIGURES = [
  { name: "Caught", meaning: "recall", key: "recall", format: (share) => percent(share) },
  { name: "Flags right", meaning: "precision", key: "precision", format: (share) => percent(share) },
  { name: "ROC-AUC", meaning: "0.5 is chance", key: "roc_auc", format: decimal },
  { name: "PR-AUC", meaning: "1 is perfect", key: "pr_auc", format: decimal },
];

// The classes that have occurred.
export const commonestFirst = ({ metrics }) =>
  metrics.lifetime.per_class.filter(({ n }) => n > 0).sort((a, b) => b.n - a.n);

// Where one class dwarfs the others, the label of the commonest of those. Otherwise undefined.
export function rareLabel(info) {
  const [first, second] = commonestFirst(info);
  return second && first.n > RARE_RATIO * second.n ? second.label : undefined;
}

// Several sets of scores side by side, with the best of each row in bold.
export function comparison(columns, scores, { info, labels }) {
  const row = (name, format, figures, best = Math.max) => {
    const texts = figures.map(format);
    const winner = format(best(...figures.filter((figure) => figure != null)));
    const isContest = new Set(texts).size > 1;
    return [name, ...texts.map((text) => (isContest && text === winner ? el("b", text) : text))];
  };
  const rare = rareLabel(info);
  const ofRare = scores.map(({ per_class }) => per_class.find(({ label }) => same(label, rare)));
  const all = (key, among = scores) => among.map((one) => one?.[key]);
  const rareRows = () => [
    [["Of which ", labels.tag(rare)], ...all("n", ofRare).map((n) => count(n ?? 0))],
    ...CLASS_FIGURES.map(({ name, key, format }) => row(name, format, all(key, ofRare))),
  ];
  return figureTable(
    ["Score", ...columns],
    [
      ["Examples", ...all("n").map(count)],
      ...(rare === undefined ? [row("Accuracy", (share) => percent(share, 1), all("accuracy"))] : rareRows()),
      row("Log-loss", decimal, all("log_loss"), Math.min),
    ],
  );
}
