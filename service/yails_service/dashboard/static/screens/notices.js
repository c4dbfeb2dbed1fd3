// The screens that stand in for a model's.

import { form, labelled } from "../parts/controls.js";
import { el, fill } from "../parts/dom.js";
import { firstSteps } from "../parts/first-steps.js";
import { key } from "../service/api.js";

const notice = (title, ...content) => ({ node: el("section.card.narrow", el("h1", title), content) });

export const waitingScreen = (title, why) => notice(title, why && el("p", why));

export const missingScreen = (name, about) =>
  notice(`There is no model “${name}”`, firstSteps(name, about, { exists: false }));

export function lockedScreen(onKey) {
  const input = el("input", { type: "password", autocomplete: "off" });
  const problem = el("p.problem", { role: "alert" });
  const submit = () => {
    const given = input.value.trim();
    if (!/^[ -~]+$/.test(given)) return fill(problem, "A key is made of plain letters, digits and signs.");
    key.set(given);
    input.value = "";
    onKey();
  };
  const { node } = notice(
    "This service needs an API key",
    el(
      "p.hint",
      "A read-only key is enough to look and ask. A read-write key also changes rules. It stays in this tab until you close it.",
    ),
    form(submit, labelled("API key", input), problem, el("button.primary", "Open the dashboard")),
  );
  const askForKey = (wasRefused) => {
    fill(problem, wasRefused && "The service did not accept that key.");
    input.focus();
  };
  return { node, askForKey };
}
