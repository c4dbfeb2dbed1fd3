// The copies of the model that the service keeps, and going back to one.

import { Outcome, button } from "../parts/controls.js";
import { confirmThen } from "../parts/dialog.js";
import { card, el, fill } from "../parts/dom.js";
import { dateAndTime, same } from "../parts/format.js";

const REASONS = {
  request: "On request",
  daily: "Daily",
  import: "Before an import",
  restore: "Before a restore",
};

function row({ id, time, reason }, model) {
  const question = {
    title: `Restore “${model.name}”?`,
    verb: "Restore the checkpoint",
    effect:
      `It goes back to how it was on ${dateAndTime(time)}, and answers without what it has learned or been told since. ` +
      "A checkpoint is made first, so you can undo this.",
  };
  const restore = () =>
    confirmThen(model, question, () => model.change("POST", `/checkpoints/${id}/restore`));
  return el(
    "li",
    el("div", dateAndTime(time), " ", el("small", REASONS[reason] ?? reason)),
    model.mayWrite && button("Restore…", restore, "link"),
  );
}

export function checkpointsPanel(model) {
  const list = el("ul.rows");
  const outcome = new Outcome();
  const load = model.latestOnly();
  const make = () => outcome.of("Saving…", () => model.change("POST", "/checkpoints").then(() => null));
  let shown = null;

  async function update() {
    const { checkpoints } = await load("/checkpoints");
    if (same(checkpoints, shown)) return;
    shown = checkpoints;
    fill(
      list,
      shown.length ? shown.map((checkpoint) => row(checkpoint, model)) : el("li.nothing", "None yet."),
    );
  }

  const heading = { title: "Checkpoints", tool: model.mayWrite && button("Make one now", make) };
  return { node: card("checkpoints", heading, outcome.node, list), update };
}
