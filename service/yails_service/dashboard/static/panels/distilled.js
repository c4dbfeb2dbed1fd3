// On request, the few rules that BEXA finds in the model's latest examples.

import { Outcome, button } from "../parts/controls.js";
import { card, el } from "../parts/dom.js";
import { clockTime, counted } from "../parts/format.js";
import { FIGURES, RuleTable } from "../parts/rule-table.js";
import { otherwise } from "../parts/sentence.js";
import { LONG_PATIENCE_MS } from "../service/api.js";

export function distilledPanel(model) {
  const outcome = new Outcome();

  async function distill() {
    const { rules, n_conditions, default_label } = await model.call("/distill", {
      patience: LONG_PATIENCE_MS,
    });
    if (default_label === null) return el("p.nothing", "It has no examples to sum up yet.");
    const figures = [FIGURES.support, FIGURES.consistency];
    const table = new RuleTable(model.labels, { nFirst: 12, figures });
    table.show(rules, "No rule does better than guessing the commonest label.");
    const size = `${counted(rules.length, "rule")} with ${counted(n_conditions, "condition")}`;
    return [
      el("p", `${size}, as of ${clockTime()}. The first that fits decides.`),
      table.node,
      otherwise(default_label, model.labels),
    ];
  }

  const heading = {
    title: "The short version",
    hint: "A second learner, BEXA, sums up the latest examples in as few rules as it can. The model stays as it is.",
    tool: button("Distill the rules", () => outcome.of("Distilling…", distill)),
  };
  return { node: card("distilled", heading, outcome.node) };
}
