// The frame of a chart whose vertical axis is a share, from 0 to 100%.

import { el, fill } from "./dom.js";
import { percent } from "./format.js";

const MARGIN = { left: 42, right: 10, top: 12, bottom: 24 };

export const QUARTERS = [0, 0.25, 0.5, 0.75, 1];

export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

// Positions along either axis run from 0 to 1.
export class Plot {
  node = el("div.plot", { role: "img" });

  constructor(redraw) {
    new ResizeObserver(redraw).observe(this.node);
  }

  get width() {
    return this.node.clientWidth - MARGIN.left - MARGIN.right;
  }

  x = (along) => MARGIN.left + along * this.width;

  y = (share) => MARGIN.top + (1 - share) * (this.node.clientHeight - MARGIN.top - MARGIN.bottom);

  alongOf = (event) => (event.clientX - this.node.getBoundingClientRect().left - MARGIN.left) / this.width;

  line(name, points) {
    return shape("path", {
      class: name,
      d: `M${points.map(([along, share]) => `${this.x(along)},${this.y(share)}`).join("L")}`,
    });
  }

  level(name, share) {
    return shape("path", { class: name, d: `M${this.x(0)},${this.y(share)}H${this.x(1)}` });
  }

  upright(name, along) {
    return shape("path", { class: name, d: `M${this.x(along)},${this.y(0)}V${this.y(1)}` });
  }

  dot(name, along, share, radius = 4) {
    return shape("circle", { class: name, cx: this.x(along), cy: this.y(share), r: radius });
  }

  tick(along, text) {
    const anchor = along === 1 ? "end" : "middle";
    return shape("text", { x: this.x(along), y: this.node.clientHeight - 5, "text-anchor": anchor }, text);
  }

  draw(...shapes) {
    const grid = QUARTERS.map((share) => [
      this.level("grid", share),
      shape("text", { x: MARGIN.left - 6, y: this.y(share) + 4, "text-anchor": "end" }, percent(share)),
    ]);
    fill(this.node, shape("svg", {}, grid, shapes));
  }
}
