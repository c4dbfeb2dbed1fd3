// The scores of each class, rarest first.

import { CLASS_FIGURES } from "../parts/class-figures.js";
import { Fold, choice } from "../parts/controls.js";
import { el } from "../parts/dom.js";
import { count, counted, decimal, percent } from "../parts/format.js";
import { card, figureTable } from "../parts/layout.js";
import { ofLiveModel } from "../parts/versions.js";

const PERIODS = Object.entries({ lifetime: "All scored examples", recent: "The latest examples" });
const COLUMNS = [
  "Label",
  ["Examples", "with this label"],
  ...CLASS_FIGURES.map(({ name, meaning }) => [name, meaning]),
];

export function classesPanel(model) {
  const fold = new Fold(12);
  const row = (one) => [
    model.labels.tag(one.label),
    count(one.n),
    ...CLASS_FIGURES.map(({ key, format }) => format(one[key])),
  ];
  let period = "lifetime";
  return () => {
    const { n, accuracy, log_loss, foreground_share, per_class } = model.info.metrics[period];
    const summary =
      `${counted(n, "example")}: ${percent(accuracy, 1)} right, with a log-loss of ${decimal(log_loss)}. ` +
      `The scorecard alone gave the same answer on ${percent(foreground_share)}.`;
    const heading = {
      title: "How does it do on each label?",
      tool: choice(PERIODS, period, (chosen) => (period = chosen), { "aria-label": "Period" }),
    };
    return card(
      "classes",
      heading,
      ofLiveModel(model),
      el("p.hint", n ? summary : "Scores start with the next example."),
      n > 0 && figureTable(COLUMNS, fold.shown(per_class.toSorted((a, b) => a.n - b.n)).map(row)),
      fold.view(per_class.length),
    );
  };
}
