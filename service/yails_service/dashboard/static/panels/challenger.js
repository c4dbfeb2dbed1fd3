// A champion beside the challengers that follow it.

import { rareClasses } from "../parts/class-figures.js";
import { card, el, figureTable, refill } from "../parts/dom.js";
import { count, decimal, percent, same } from "../parts/format.js";
import { call } from "../service/api.js";

const MOST_CHALLENGERS = 4;
const MOST_RARE = 2;

// All scores are comparable only if the models were scored from about the same event on.
function fairPeriod(infos) {
  const counts = infos.map(({ metrics }) => metrics.lifetime.n);
  return Math.min(...counts) >= 0.99 * Math.max(...counts) ? "lifetime" : "recent";
}

function comparison(infos, labels) {
  const period = fairPeriod(infos);
  const row = (name, format, figureOf, best = Math.max) => {
    const figures = infos.map(({ metrics }) => figureOf(metrics[period]));
    const texts = figures.map(format);
    const winner = format(best(...figures.filter((figure) => figure != null)));
    const isContest = new Set(texts).size > 1;
    return [name, ...texts.map((text) => (isContest && text === winner ? el("b", text) : text))];
  };
  const rowsOf = ({ label }) => {
    const of = (name) => (scores) => scores.per_class.find((one) => same(one.label, label))?.[name];
    return [
      [[labels.tag(label), " examples"], ...infos.map(({ metrics }) => count(of("n")(metrics[period]) ?? 0))],
      row([labels.tag(label), " recall"], (share) => percent(share), of("recall")),
      row([labels.tag(label), " precision"], (share) => percent(share), of("precision")),
      row([labels.tag(label), " ROC-AUC"], decimal, of("roc_auc")),
      row([labels.tag(label), " PR-AUC"], decimal, of("pr_auc")),
    ];
  };
  const columns = infos.map(({ name }, at) => [
    el("a", { href: `#${name}/scores` }, name),
    at ? "challenger" : "champion",
  ]);
  return figureTable(
    ["Score", ...columns],
    [
      [
        period === "recent" ? "Latest examples" : "Examples",
        ...infos.map(({ metrics }) => count(metrics[period].n)),
      ],
      ...rareClasses(infos[0].metrics.lifetime).slice(0, MOST_RARE).flatMap(rowsOf),
      row(
        "Accuracy",
        (share) => percent(share, 1),
        (scores) => scores.accuracy,
      ),
      row("Log-loss", decimal, (scores) => scores.log_loss, Math.min),
    ],
  );
}

export function challengerPanel(model) {
  const table = el("div");
  const hint = "A challenger gets the same events and questions as its champion. The better score is bold.";
  const node = card("challenger", { title: "Is the challenger better?", hint }, table);
  node.hidden = true;

  async function update(info) {
    const names = info.follows
      ? [info.follows, info.name]
      : [info.name, ...info.followers.slice(0, MOST_CHALLENGERS)];
    const describe = (name) => call(`models/${name}`, { signal: model.signal });
    refill(table, names.length > 1 && comparison(await Promise.all(names.map(describe)), model.labels));
    node.hidden = names.length === 1;
  }

  return { node, update };
}
