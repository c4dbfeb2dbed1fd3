// A precision-recall curve, with a slider that shows where each cost of a miss would put the model.

import { labelled } from "./controls.js";
import { bigFigure, el, refill } from "./dom.js";
import { percent } from "./format.js";
import { Plot, QUARTERS } from "./plot.js";

export const threeDigits = (number) => Number(number.toPrecision(3));

// Flagging pays from the probability at which a miss and a false alarm cost the same.
const costAt = ({ threshold }) => threeDigits((1 - threshold) / threshold);

export class CostCurve {
  rows = []; // of the service's table of thresholds, lowest cost first
  plot = new Plot(() => this.draw());
  slider = el("input", { type: "range", min: 0, oninput: () => this.draw() });
  costText = el("b");
  figures = el("dl.big");
  effect = el("p.hint");

  constructor() {
    this.plot.node.ariaLabel = "Precision against recall. The slider below reads it.";
    const slider = labelled(["A miss costs ", this.costText], this.slider);
    this.node = el("div", this.plot.node, el("p.hint.axis", "Recall →"), slider, this.figures, this.effect);
  }

  show({ n, n_positive, thresholds }) {
    this.rate = n_positive / n;
    this.rows = thresholds.filter(({ threshold }) => threshold > 0).reverse();
    this.slider.max = this.rows.length - 1;
    this.draw();
  }

  // In false alarms.
  get cost() {
    return costAt(this.rows[this.slider.value]);
  }

  slideTo(cost) {
    const distances = this.rows.map((row) => Math.abs(Math.log(costAt(row) / cost)));
    this.slider.value = distances.indexOf(Math.min(...distances));
    this.draw();
  }

  draw() {
    const { plot, rows, slider } = this;
    const row = rows[slider.value];
    if (!row) return;
    slider.ariaValueText = `${this.cost} false alarm${this.cost === 1 ? "" : "s"}`;
    refill(this.costText, slider.ariaValueText);
    const figures = {
      Caught: row.recall,
      "Flags that are right": row.precision,
      "Of all, flagged": row.share_flagged,
    };
    refill(
      this.figures,
      Object.entries(figures).map(([name, share]) => bigFigure(name, percent(share))),
    );
    refill(this.effect, `That flags from a probability of ${threeDigits(row.threshold * 100)}%.`);
    if (plot.width <= 0) return;
    const points = rows.filter((one) => one.n_flagged).map((one) => [one.recall, one.precision]);
    plot.draw(
      plot.level("chance", this.rate),
      points.length > 0 && plot.line("curve", points),
      row.n_flagged > 0 && plot.dot("now", row.recall, row.precision, 6),
      QUARTERS.map((share) => plot.tick(share, percent(share))),
    );
  }
}
