// Recent accuracy over time, beside its baselines, with the moments when old rules came back.

import { count, counted, percent } from "./format.js";
import { Plot, shape } from "./plot.js";

const LINES = ["last_label_accuracy", "majority_accuracy", "accuracy"];
const TICK_SPACING = 130; // pixels

export class AccuracyChart {
  points = []; // each has `n`, the examples scored by then
  recalls = []; // values of `n`
  cursor = null; // the `n` that the reader points at

  // `onChoose` is told which point the figures beside the chart should be about.
  constructor(onChoose) {
    this.onChoose = onChoose;
    this.plot = new Plot(() => this.draw());
    this.node = this.plot.node;
    this.node.tabIndex = 0;
    this.node.onpointermove = (event) => {
      const distances = this.points.map(({ n }) => Math.abs(this.along(n) - this.plot.alongOf(event)));
      this.pointAt(this.points[distances.indexOf(Math.min(...distances))]);
    };
    this.node.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step) this.pointAt(this.points[this.points.indexOf(this.chosen) + step] ?? this.chosen);
    };
    this.node.onpointerleave = this.node.onblur = () => this.pointAt(null);
  }

  show(points, recalls) {
    this.points = points;
    this.recalls = recalls.filter((n) => n >= points[0]?.n && n <= points.at(-1).n);
    this.draw();
  }

  get chosen() {
    return this.points.find(({ n }) => n === this.cursor) ?? this.points.at(-1);
  }

  pointAt(point) {
    this.cursor = point?.n ?? null;
    this.draw();
  }

  along(n) {
    const [first, last] = [this.points[0].n, this.points.at(-1).n];
    return last > first ? (n - first) / (last - first) : 1;
  }

  draw() {
    const { plot, chosen } = this;
    this.onChoose(chosen);
    this.node.ariaLabel = `Chart of recent accuracy, ${percent(chosen?.accuracy)}. Arrow keys move through time.`;
    if (plot.width <= 0) return;
    if (!chosen) return plot.draw();
    const series = (name) => this.points.map((point) => [this.along(point.n), point[name]]);
    const upright = (name, n) => plot.upright(name, this.along(n));
    const recall = (n) => [
      upright("recall", n),
      shape("path", { class: "recall-mark", d: `M${plot.x(this.along(n))},${plot.y(1) - 2}l-5,-8h10z` }),
    ];
    plot.draw(
      plot.line("foreground_share", [
        [this.along(this.points[0].n), 0],
        ...series("foreground_share"),
        [1, 0],
      ]),
      this.recalls.map(recall),
      LINES.map((name) => plot.line(name, series(name))),
      this.cursor !== null && upright("cursor", chosen.n),
      plot.dot("now", this.along(chosen.n), chosen.accuracy),
      this.ticks(),
    );
  }

  ticks() {
    const { plot } = this;
    const [first, last] = [this.points[0].n, this.points.at(-1).n];
    const roughStep = Math.max(1, (last - first) / (plot.width / TICK_SPACING));
    const power = 10 ** Math.floor(Math.log10(roughStep));
    const step = power * [1, 2, 5, 10].find((times) => times * power >= roughStep);
    const ticks = [plot.tick(1, counted(last, "example"))];
    for (let n = Math.ceil(first / step) * step; (1 - this.along(n)) * plot.width > TICK_SPACING; n += step) {
      ticks.push(plot.tick(this.along(n), count(n)));
    }
    return ticks;
  }
}
