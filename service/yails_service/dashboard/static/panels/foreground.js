// The strongest of the foreground's rules, for the overview.

import { card, el, refill } from "../parts/dom.js";
import { reviewRule } from "../parts/review.js";
import { RuleTable, howToRead } from "../parts/rule-table.js";

export function foregroundPanel(model) {
  const table = new RuleTable(model.labels, { nFirst: 8, onReview: (rule) => reviewRule(model, rule) });
  const load = model.latestOnly();
  const note = el("p.hint.base");
  const heading = {
    title: "What does it believe?",
    hint: "Its foreground: the few rules that say the most.",
    tool: el("a", { href: `#${model.name}/rules` }, "Search, add and download rules"),
  };
  return {
    node: card("foreground", heading, table.node, note),
    async update() {
      const { foreground, base } = await load("/rules", { query: { background: 0 } });
      table.show(foreground, "No rule has earned a place yet.");
      refill(note, howToRead(base, model.labels));
    },
  };
}
