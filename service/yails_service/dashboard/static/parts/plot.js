// A chart whose vertical axis is a share. Places along the other run from 0 to 1.

import { el } from "./dom.js";
import { count, percent } from "./format.js";

const at = (along, height = 0) => ({ left: `${along * 100}%`, bottom: `${height * 100}%` });

// A line breaks where a share is unknown.
function path(points, top) {
  const step = ([along, share], index) => `${points[index - 1]?.[1] == null ? "M" : "L"}${along},${1 - share / top}`;
  return points.map((point, index) => (point[1] == null ? "" : step(point, index))).join("");
}

// `lines` are { look: [[along, share], …] }. `marks` are [look, along, share]. `ticks` are spread evenly.
export function plot({ top = 1, lines, marks = [], ticks, ...props }) {
  const level = (height) => el("span.level", { style: at(0, height) }, el("span", percent(height * top)));
  const line = ([look, points]) => el(`path.${look}`, { d: path(points, top) });
  const mark = ([look, along, share = 0]) => el(`span.${look}`, { style: at(along, share / top) });
  const drawing = el("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, Object.entries(lines).map(line));
  return el(
    "div.plot",
    el("div.frame", { role: "img", ...props }, [0, 0.5, 1].map(level), drawing, marks.map(mark)),
    el(
      "div.ticks",
      ticks.map((tick) => el("span", tick)),
    ),
  );
}

// Charts of the same points in time, with one cursor for the pointer, a finger and the arrow keys.
export class TimeCharts {
  cursor = null; // the `n_scored` that the reader points at

  // Each point has `n_scored`. Returns the one that the figures beside the charts should be about.
  choose(points) {
    this.points = points;
    return (this.chosen = points.find(({ n_scored }) => n_scored === this.cursor) ?? points.at(-1));
  }

  // `names` are the keys of the shares to draw. `recalls` are values of `n_scored`.
  view(title, names, { top, recalls = [] } = {}) {
    const { points, chosen } = this;
    const [first, last] = [points[0].n_scored, points.at(-1).n_scored];
    const along = (n) => (last > first ? (n - first) / (last - first) : 1);
    const pointAt = (event) => {
      const { left, width } = event.currentTarget.getBoundingClientRect();
      const distances = points.map(({ n_scored }) => Math.abs(along(n_scored) - (event.clientX - left) / width));
      this.cursor = points[distances.indexOf(Math.min(...distances))].n_scored;
    };
    const step = (event) => {
      const next = points[points.indexOf(chosen) + { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
      if (next) this.cursor = next.n_scored;
    };
    const series = (name) => [name, points.map((point) => [along(point.n_scored), point[name]])];
    return plot({
      top,
      lines: Object.fromEntries(names.toReversed().map(series)),
      marks: [
        ...recalls.map((n) => ["recall-mark", along(n)]),
        this.cursor !== null && ["cursor", along(chosen.n_scored)],
        chosen[names[0]] != null && ["now", along(chosen.n_scored), chosen[names[0]]],
      ].filter(Boolean),
      ticks: [count(first), `${count(last)} examples`],
      "aria-label": `${title} over time. Arrow keys move through it.`,
      tabindex: 0,
      onpointerdown: pointAt,
      onpointermove: pointAt,
      onpointerleave: (event) => event.pointerType === "mouse" && (this.cursor = null), // a finger leaves at once
      onblur: (event) => event.relatedTarget?.matches(".frame") || (this.cursor = null),
      onkeydown: step,
    });
  }
}
