// The scores of each class, rarest first.

import { CLASS_COLUMNS, classFigures } from "../parts/class-figures.js";
import { Fold } from "../parts/controls.js";
import { card, el, figureTable, refill } from "../parts/dom.js";
import { counted, decimal, percent } from "../parts/format.js";

export function classesPanel(model) {
  const periods = [
    el("option", { value: "lifetime" }, "All scored examples"),
    el("option", { value: "recent" }, "The latest examples"),
  ];
  const period = el("select", { ariaLabel: "Period", onchange: update }, periods);
  const [summary, table] = [el("p.hint"), el("div")];
  const fold = new Fold(12, update);

  function update() {
    const { n, accuracy, log_loss, per_class } = model.info.metrics[period.value];
    const overall = `${counted(n, "example")}: ${percent(accuracy, 1)} right, with a log-loss of ${decimal(log_loss)}. The rarest label comes first.`;
    refill(summary, n ? overall : "Scores start with the next example.");
    const rows = fold
      .shown(per_class.toSorted((a, b) => a.n - b.n))
      .map((one) => [model.labels.tag(one.label), ...classFigures(one)]);
    refill(table, n > 0 && figureTable(["Label", ...CLASS_COLUMNS], rows));
  }

  return {
    node: card(
      "classes",
      { title: "How does it do on each label?", tool: period },
      summary,
      table,
      fold.node,
    ),
    update,
  };
}
