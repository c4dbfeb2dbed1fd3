// The strongest of the scorecard's rules, for the overview.

import { Fold } from "../parts/controls.js";
import { el } from "../parts/dom.js";
import { card } from "../parts/layout.js";
import { reviewRule } from "../parts/review.js";
import { howToRead, scorecardTable } from "../parts/rule-table.js";
import { ofLiveModel } from "../parts/versions.js";

export function scorecardPanel(model) {
  const fold = new Fold(8);
  const options = {
    whenEmpty: "No rule has earned a place yet.",
    onReview: (rule) => reviewRule(model, rule, model.rules),
  };
  const heading = {
    title: "The scorecard",
    tool: el("a", { href: `#${model.name}/rules` }, "Search, add and download rules"),
  };
  return () => {
    const { rules, labels } = model;
    const content = rules && [
      howToRead(rules.base, labels),
      scorecardTable(fold.shown(rules.foreground), labels, options),
      fold.view(rules.foreground.length),
    ];
    return card("foreground", heading, ofLiveModel(model), content);
  };
}
