// Choose what missing one label should cost, on that label's precision-recall curve.

import { button } from "../parts/controls.js";
import { CostCurve, threeDigits } from "../parts/cost-curve.js";
import { confirmThen } from "../parts/dialog.js";
import { card, el, fill, refill } from "../parts/dom.js";
import { count, same } from "../parts/format.js";

// In an address, and as a key of `costs`, a label is text.
const asText = (label) => (typeof label === "string" ? label : JSON.stringify(label));

// What missing `label` costs now, in false alarms. With more than two classes it has no one value.
function presentCost({ classes, params }, label) {
  if (classes.length !== 2) return null;
  const costOf = (one) => params.costs?.[asText(one)] ?? 1;
  return threeDigits(costOf(label) / costOf(classes.find((other) => !same(other, label))));
}

function confirmCost(model, label, cost) {
  const question = {
    title: `Let a missed “${model.labels.text(label)}” cost ${cost}?`,
    verb: "Change the cost",
    effect:
      "The live model’s labels follow the new cost at once. Its probabilities stay as they are, " +
      "and a release keeps the cost that it was made with.",
  };
  const body = { params: { costs: { [asText(label)]: cost } } };
  confirmThen(model, question, () => model.change("PATCH", "", { body }));
}

export function costsPanel(model) {
  const choice = el("select", { ariaLabel: "Label of the curve", onchange: model.refresh });
  const curve = new CostCurve();
  const [basis, present] = [el("p.hint"), el("p.hint")];
  const apply = button("Use this cost…", () => confirmCost(model, drawn, curve.cost));
  const content = el("div", { hidden: true }, curve.node, el("div.buttons", apply, present));
  const load = model.latestOnly();
  let offered = []; // the labels in `choice`
  let drawn = null; // the label of the curve

  // Only a label that has occurred has a curve. The rarest is chosen at first.
  function offerLabels({ per_class }) {
    const classes = per_class.filter(({ n }) => n > 0);
    const labels = classes.map(({ label }) => label);
    choice.hidden = !labels.length;
    if (same(labels, offered)) return;
    const chosen = offered[choice.selectedIndex] ?? classes.toSorted((a, b) => a.n - b.n)[0].label;
    const option = (label) => el("option", { selected: same(label, chosen) }, model.labels.text(label));
    fill(choice, labels.map(option));
    offered = labels;
  }

  async function update(info) {
    offerLabels(info.metrics.lifetime);
    if (!offered.length) return refill(basis, "The curve starts with the next example.");
    const label = offered[choice.selectedIndex];
    const table = await load("/thresholds", { query: { label: asText(label) } });
    const cost = presentCost(info, label);
    content.hidden = false;
    apply.hidden = !model.mayWrite || cost === null;
    curve.show(table);
    if (!same(label, drawn)) curve.slideTo(cost ?? 1);
    drawn = label;
    const among = ` among ${count(table.n)} examples. The dashed line is chance.`;
    refill(basis, `Precision against recall, on ${count(table.n_positive)} `, model.labels.tag(label), among);
    refill(
      present,
      cost === null ? "It sets this label against all others." : `The model now puts it at ${cost}.`,
    );
  }

  return { node: card("costs", { title: "What should a miss cost?", tool: choice }, basis, content), update };
}
