// The bar at the top: which model, which version of it answers, and whether the page is current.

import { button, choice } from "./parts/controls.js";
import { el } from "./parts/dom.js";
import { versionName } from "./parts/versions.js";
import { isPaused, setPaused } from "./service/readings.js";

// `state` is connecting, live, paused, loading, starting, locked, waiting or offline.
export function bar(state, { name, names, info }) {
  const options = names && [...new Set([...names, name])].map((one) => [one, one]);
  const open = (chosen) => (location.hash = chosen);
  const answering = info && ["Answering: ", el("b", versionName(info.serve))];
  return el(
    "header.bar",
    el("span.brand", el("img", { src: "static/icon.svg", alt: "", width: 24, height: 24 }), el("span", "YAILS")),
    options && choice(options, name, open, { class: "picker", "aria-label": "Model" }),
    info && el("a.answering", { href: `#${name}/releases` }, answering),
    el("span.status", { role: "status" }, state[0].toUpperCase() + state.slice(1)),
    options && button(isPaused ? "Resume" : "Pause", () => setPaused(!isPaused)),
  );
}
