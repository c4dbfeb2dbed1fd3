// The line at the foot of the page that tells of the latest change, and takes it back.

import { Task, action } from "./controls.js";
import { el } from "./dom.js";

let latest = null;

export function announce(text, undo) {
  latest = { text, undo, task: new Task() };
}

export function dismiss() {
  latest = null;
}

export function announcement() {
  const { text, undo, task } = latest ?? {};
  const takeBack = () =>
    task.run("Undoing…", async () => {
      await undo();
      announce("Undone.");
    });
  const buttons = [undo && action("Undo", takeBack), action("Dismiss", dismiss, { look: "link" })];
  return el("div", { role: "status" }, latest && el("div.announcement", el("p", text), buttons, task.view()));
}
