// Which features the model leans on.

import { Fold } from "../parts/controls.js";
import { card, el, meter, refill } from "../parts/dom.js";
import { percent } from "../parts/format.js";

export function importancesPanel(model) {
  const list = el("ul.bars");
  const fold = new Fold(6, update);
  const node = card(
    "importances",
    { title: "What does it lean on?", hint: "Each feature’s share of what the rules tell." },
    list,
    fold.node,
  );

  function update() {
    const ranked = Object.entries(model.info.feature_importances).filter(([, share]) => share > 0);
    ranked.sort(([, a], [, b]) => b - a);
    const row = ([name, share]) =>
      el("li", el("span", name), meter(share), el("span.figure", percent(share)));
    refill(list, fold.shown(ranked).map(row));
    node.hidden = !ranked.length;
  }

  return { node, update };
}
