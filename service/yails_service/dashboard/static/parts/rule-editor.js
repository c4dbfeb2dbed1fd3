// A rule's text, to preview on what the model remembers and then to save.

import { Outcome, button, form, labelled } from "./controls.js";
import { el } from "./dom.js";
import { writtenRuleFacts } from "./rule-facts.js";

// `save(text)` makes the change, and returns what to show.
export function ruleEditor(model, { text = "", verb, save }) {
  const placeholder = "IF country = XX AND amount > 500 THEN fraud";
  const input = el("textarea.code", {
    value: text,
    placeholder,
    rows: 3,
    spellcheck: false,
    autocapitalize: "off",
  });
  const outcome = new Outcome();
  const preview = () =>
    outcome.of("Trying it…", async () => {
      const text = input.value;
      const rule = await model.call("/rules/preview", { method: "POST", body: { text } });
      return text === input.value && writtenRuleFacts(rule, model.labels);
    });
  const submit = () =>
    outcome.of("Saving…", async () => {
      const result = await save(input.value);
      input.value = "";
      return result;
    });
  input.oninput = () => outcome.clear();
  const buttons = el("div.buttons", el("button", "Preview"), button(verb, submit, "primary"));
  return el("div", form(preview, labelled("Rule", input), buttons), outcome.node);
}
