// The bar at the top: which model, and whether what the page shows is current.

import { el, fill, refill } from "./parts/dom.js";
import { key } from "./service/api.js";

const [picker, status, pause, forgetKey, warning] = [
  ".picker",
  ".status",
  ".pause",
  ".forget-key",
  ".warning",
].map((selector) => document.querySelector(selector));

export function showModels(names, chosen) {
  const all = names.includes(chosen) ? names : [chosen, ...names];
  if (all.join("/") !== [...picker.options].map((option) => option.value).join("/")) {
    fill(
      picker,
      all.map((name) => el("option", { value: name }, name)),
    );
  }
  if (picker.value !== chosen) picker.value = chosen;
}

// `state` is live, paused, starting, locked, waiting or offline.
export function showState(state, trouble = "") {
  refill(status, state[0].toUpperCase() + state.slice(1));
  refill(warning, trouble);
  document.body.dataset.state = state;
  warning.hidden = !trouble;
  picker.hidden = pause.hidden = state === "locked" || !picker.length;
  forgetKey.hidden = !key.get();
}

export const showPaused = (isPaused) => fill(pause, isPaused ? "Resume" : "Pause");

export const onPause = (listener) => pause.addEventListener("click", listener);

picker.addEventListener("change", () => (location.hash = picker.value));

forgetKey.addEventListener("click", () => {
  key.forget();
  location.reload();
});
