// The first of the rules that answer, for the overview.

import { card, el } from "../parts/dom.js";
import { reviewRule } from "../parts/review.js";
import { HOW_TO_READ, RuleTable } from "../parts/rule-table.js";

export function foregroundPanel(model) {
  const table = new RuleTable(model.labels, { nFirst: 8, onReview: (rule) => reviewRule(model, rule) });
  const load = model.latestOnly();
  const heading = {
    title: "What does it believe?",
    hint: `Its foreground: the few rules that say the most, tried in this order. ${HOW_TO_READ}`,
    tool: el("a", { href: `#${model.name}/rules` }, "Search, add and download rules"),
  };
  return {
    node: card("foreground", heading, table.node),
    async update() {
      const { foreground } = await load("/rules", { query: { background: 0 } });
      table.show(foreground, "No rule has earned a place yet.");
    },
  };
}
