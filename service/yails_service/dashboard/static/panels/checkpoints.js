// The copies of the model that the service keeps, and going back to one.

import { Task, action } from "../parts/controls.js";
import { confirmThen } from "../parts/dialog.js";
import { el } from "../parts/dom.js";
import { count, dateAndTime } from "../parts/format.js";
import { card } from "../parts/layout.js";
import { versionName } from "../parts/versions.js";
import { read } from "../service/readings.js";

const REASONS = { request: "On request", daily: "Daily", import: "Before an import", restore: "Before a restore" };

// What one more checkpoint of this reason would push out, if anything.
async function lossBy(model, reason) {
  const { checkpoints } = await model.call("/checkpoints");
  const nKept = model.about.kept_checkpoints;
  const oldest = checkpoints.filter((one) => one.reason === reason)[nKept - 1];
  const kind = `Only ${count(nKept)} checkpoints made ${REASONS[reason].toLowerCase()} are kept`;
  return oldest && el("p.caution", `${kind}, so the oldest, of ${dateAndTime(oldest.time)}, is lost.`);
}

async function make(model) {
  const save = async () => void (await model.change("POST", "/checkpoints"));
  const effect = await lossBy(model, "request");
  if (!effect) return save();
  confirmThen({ title: "Make another checkpoint?", verb: "Make it, and lose the oldest", effect }, save);
}

async function restore(model, { id, time }) {
  const { serve } = model.info;
  const effect = [
    el(
      "p",
      `The live model goes back to how it was on ${dateAndTime(time)}. It loses what it has learned since, and later experts’ rules, bans and costs.`,
    ),
    el(
      "p",
      "A checkpoint is made first, so you can undo this.",
      serve !== null && ` Questions are still answered by ${versionName(serve)}.`,
    ),
    await lossBy(model, "restore"),
  ];
  const question = { title: `Restore “${model.name}”?`, verb: "Restore the checkpoint", effect };
  confirmThen(question, () => model.change("POST", `/checkpoints/${id}/restore`));
}

export function checkpointsPanel(model) {
  const task = new Task();
  const offer = (text, work, options) => model.mayWrite && action(text, () => task.run("Working…", work), options);
  const row = (one) =>
    el(
      "li",
      { key: one.id },
      el("div", dateAndTime(one.time), " ", el("small", REASONS[one.reason])),
      offer("Restore…", () => restore(model, one), { look: "link" }),
    );
  return () => {
    const checkpoints = read(`${model.path}/checkpoints`)?.checkpoints; // they outlast the model's `uid`
    const rows = checkpoints && (checkpoints.length ? checkpoints.map(row) : el("li.nothing", "None yet."));
    const heading = { title: "Checkpoints", tool: offer("Make one now", () => make(model)) };
    return card("checkpoints", heading, el("ul.rows", rows), task.view());
  };
}
