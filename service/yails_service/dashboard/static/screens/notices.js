// The screens that are shown in place of a model's.

import { bound, form, labelled } from "../parts/controls.js";
import { el, newId } from "../parts/dom.js";
import { firstSteps } from "../parts/first-steps.js";
import { key } from "../service/api.js";

const KEYS =
  "A read-only key is enough to look and ask. A read-write key also labels cases and changes the model. " +
  "It stays in this tab until you close it.";

export const notice = (title, ...content) => el("section.card.narrow", el("h1", title), content);

export const missingScreen = (name, about) =>
  notice(`There is no model “${name}”`, firstSteps(name, about, { exists: false }));

export function lockedScreen(wasRefused, onKey) {
  const state = { given: "", problem: wasRefused && "The service did not accept that key." };
  const input = { key: newId(), type: "password", autocomplete: "off", created: (node) => node.focus() };

  function submit() {
    const given = state.given.trim();
    if (!/^[ -~]+$/.test(given)) return (state.problem = "A key is made of plain letters, digits and signs.");
    key.set(given);
    onKey();
  }

  return () =>
    notice(
      "This service needs an API key",
      el("p.hint", KEYS),
      form(
        submit,
        labelled("API key", el("input", { ...input, ...bound(state, "given") })),
        el("p.problem", { role: "alert" }, state.problem),
        el("button.primary", "Open the dashboard"),
      ),
    );
}
