// Dialogs, and the question that comes before a change that cannot be undone.

import { Task, action, button } from "./controls.js";
import { el, newId, redraw, rememberFocus } from "./dom.js";

const open = new Set();

// `describe(close)` gives its content. It cannot be dismissed while its `task` runs, since a change
// that is on its way cannot be called back.
export function openDialog(title, describe, { task, hasClose = true } = {}) {
  const [key, restoreFocus] = [newId(), rememberFocus()];
  const close = () => {
    open.delete(dialog);
    redraw().then(restoreFocus);
  };
  const props = {
    key,
    "aria-label": title,
    created: (node) => node.showModal(),
    oncancel: (event) => task?.isBusy && event.preventDefault(),
    onclose: (event) => (task?.isBusy ? event.target.showModal() : close()),
  };
  const heading = () => el("div.heading", el("h2", title), hasClose && button("Close", close, { isOff: task?.isBusy }));
  const dialog = { close, view: () => el("dialog.card", props, heading(), describe(close), task?.view()) };
  open.add(dialog);
}

export function closeDialogs() {
  for (const dialog of open) dialog.close();
}

export const dialogs = () => [...open].map((dialog) => dialog.view());

// Do `work` only once the reader has pressed the button `verb`. A failure stays in the dialog.
export function confirmThen({ title, verb, effect }, work) {
  const task = new Task();
  const confirm = () =>
    task.run("Working… It can no longer be cancelled.", async () => {
      await work();
      closeDialogs();
    });
  const describe = (close) => [
    effect,
    el(
      "div.buttons",
      action(verb, confirm, { look: "primary", isOff: task.isBusy }),
      action("Cancel", close, { isOff: task.isBusy, autofocus: true }),
    ),
  ];
  openDialog(title, describe, { task, hasClose: false });
}
