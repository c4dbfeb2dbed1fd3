// Which features the model leans on.

import { Fold } from "../parts/controls.js";
import { el } from "../parts/dom.js";
import { percent } from "../parts/format.js";
import { card, meter } from "../parts/layout.js";

const HEADING = { title: "What does it lean on?", hint: "Each feature’s share of what the rules tell." };

export function importancesPanel(model) {
  const fold = new Fold(6);
  const row = ([name, share]) => el("li", el("span", name), meter(share), el("span.figure", percent(share)));
  return () => {
    const ranked = Object.entries(model.info.feature_importances).filter(([, share]) => share > 0);
    ranked.sort(([, a], [, b]) => b - a);
    return (
      ranked.length > 0 &&
      card("importances", HEADING, el("ul.bars", fold.shown(ranked).map(row)), fold.view(ranked.length))
    );
  };
}
