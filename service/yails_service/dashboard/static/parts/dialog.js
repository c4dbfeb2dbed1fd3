// Dialogs. The browser keeps the focus inside one, and gives it back afterwards.

import { Outcome, button } from "./controls.js";
import { el } from "./dom.js";

// It closes with its model, so that it can never act on another.
export function openDialog(model, title, ...content) {
  const close = () => dialog.close();
  const heading = el("div.heading", el("h2", title), button("Close", close));
  const dialog = el("dialog.card", { ariaLabel: title }, heading, content);
  model.signal.addEventListener("abort", close);
  dialog.onclose = () => {
    model.signal.removeEventListener("abort", close);
    dialog.remove();
  };
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

// Do `work` only once the reader has pressed the button `verb`. A failure stays in the dialog.
export function confirmThen(model, { title, verb, effect }, work) {
  const outcome = new Outcome();
  const confirm = () =>
    outcome.of("Working…", async () => {
      await work();
      dialog.close();
    });
  const buttons = el(
    "div.buttons",
    button(verb, confirm, "primary"),
    button("Cancel", () => dialog.close()),
  );
  const dialog = openDialog(model, title, el("p", effect), buttons, outcome.node);
}
