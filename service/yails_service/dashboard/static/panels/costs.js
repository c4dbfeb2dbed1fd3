// Choose what missing one label should cost: what that would flag today, and what it caught before.

import { commonestFirst } from "../parts/class-figures.js";
import { action, choice, labelled } from "../parts/controls.js";
import { confirmThen } from "../parts/dialog.js";
import { el, redraw } from "../parts/dom.js";
import { asText, count, counted, percent, same, threeDigits } from "../parts/format.js";
import { bigFigure, card } from "../parts/layout.js";
import { plot } from "../parts/plot.js";
import { announce } from "../parts/undo.js";
import { versionName } from "../parts/versions.js";
import { TRAFFIC_POLLS, shareOf } from "./traffic.js";

const WHAT_IF_POLLS = 15; // the service copies the model for each
const SLIDING_MS = 300;

const alarms = (cost) => `${cost} false alarm${cost === 1 ? "" : "s"}`;

// Flagging pays from the probability at which a miss and a false alarm cost the same.
const costAt = ({ threshold }) => threeDigits((1 - threshold) / threshold);

// What missing `label` costs now, in false alarms. With more than two classes it has no one value.
function presentCost({ params }, classes, label) {
  if (classes.length !== 2) return null;
  const costOf = (one) => params.costs?.[asText(one)] ?? 1;
  return threeDigits(costOf(label) / costOf(classes.find((other) => !same(other, label))));
}

function confirmCost(model, label, cost, present) {
  const { params, serve } = model.info;
  const set = (costs) => model.change("PATCH", "", { body: { params: { costs } } });
  const effect = [
    el(
      "p",
      `It is ${alarms(present)} now. The live model’s answers follow the new cost at once, and its probabilities stay as they are.`,
    ),
    serve !== null &&
      el(
        "p.caution",
        `No answer changes while ${versionName(serve)} is served, which keeps its own costs. Make and serve a new release.`,
      ),
  ];
  const title = `Let a missed “${model.labels.text(label)}” cost ${alarms(cost)}?`;
  confirmThen({ title, verb: "Change the cost", effect }, async () => {
    await set({ [asText(label)]: cost });
    announce(`A miss now costs ${alarms(cost)}.`, () => set(params.costs ?? null));
  });
}

// `cost` is null while the slider moves.
function flagged(model, label, cost) {
  const traffic = model.read("/traffic", { every: TRAFFIC_POLLS });
  if (!traffic?.n)
    return traffic && el("p.hint", "No question has come yet, so there is no telling what this would flag today.");
  const query = { costs: JSON.stringify({ [asText(label)]: cost }) };
  const tried = cost !== null && model.read("/traffic", { query, every: WHAT_IF_POLLS });
  const { serve } = model.info;
  return el(
    "section.today",
    el("p.hint", `On the latest ${counted(traffic.n, "question")}, with the experts’ rules:`),
    el(
      "dl.big",
      bigFigure("Being flagged", percent(shareOf(traffic.shares, label))),
      bigFigure("Would be, at this cost", tried ? percent(shareOf(tried.what_if, label)) : "…"),
    ),
    serve !== null &&
      el("p.hint.caution", `The second is the live model’s. Questions are answered by ${versionName(serve)}.`),
  );
}

function past({ n, n_positive }, rows, row, tag) {
  const points = rows.filter(({ n_flagged }) => n_flagged).map(({ recall, precision }) => [recall, precision]);
  const basis = `On ${counted(n, "labelled example")}, ${count(n_positive)} of them `;
  return el(
    "section.past",
    el("p.hint", basis, tag, ", as each was scored at the time. An expert’s rule counts only since it was added:"),
    el(
      "dl.big",
      bigFigure("Would have been caught", percent(row.recall)),
      bigFigure("Flags would have been right", percent(row.precision)),
    ),
    plot({
      lines: { curve: points },
      marks: row.n_flagged ? [["now", row.recall, row.precision]] : [],
      ticks: ["0%", "Flags right, by the share caught", "100%"],
      "aria-label": "Precision against recall. The slider reads it.",
    }),
  );
}

export function costsPanel(model) {
  let chosen; // a label
  let place = null; // of the slider; until it is moved, it is near the present cost
  let sliding = null;

  function slide(event) {
    place = Number(event.target.value);
    clearTimeout(sliding);
    sliding = setTimeout(() => {
      sliding = null;
      redraw();
    }, SLIDING_MS);
  }

  function content(table, classes, label) {
    const rows = table.thresholds.filter(({ threshold }) => threshold > 0).reverse();
    const present = presentCost(model.info, classes, label);
    const distances = rows.map((row) => Math.abs(Math.log(costAt(row) / (present ?? 1))));
    const at = place ?? distances.indexOf(Math.min(...distances));
    const [row, cost] = [rows[at], costAt(rows[at])];
    const slider = {
      type: "range",
      min: 0,
      max: rows.length - 1,
      value: String(at),
      "aria-valuetext": alarms(cost),
      oninput: slide,
    };
    const use = action("Use this cost…", () => confirmCost(model, label, cost, present), { isOff: cost === present });
    return [
      labelled(["A miss costs ", el("b", alarms(cost))], el("input", slider)),
      el(
        "p.hint",
        `That flags from a chance of ${threeDigits(row.threshold * 100)}%. `,
        present === null ? "It sets this label against all others." : `The live model’s cost is ${present}.`,
      ),
      present !== null && [model.mayWrite && el("div.buttons", use), flagged(model, label, sliding ? null : cost)],
      past(table, rows, row, model.labels.tag(label)),
    ];
  }

  return () => {
    const title = "What should a miss cost?";
    const classes = commonestFirst(model.info).map(({ label }) => label);
    if (!classes.length) return card("costs", { title, hint: "This starts with the next example." });
    if (classes.length > 1) chosen ??= classes.at(-1);
    const label = chosen ?? classes[0];
    const options = model.info.classes
      .filter((one) => classes.some((own) => same(own, one)))
      .map((one) => [one, model.labels.text(one)]);
    const tool = choice(options, label, (one) => ([chosen, place] = [one, null]), {
      "aria-label": "Label that is missed",
    });
    const table = model.read("/thresholds", { query: { label: asText(label) } });
    return card("costs", { title, tool }, table && content(table, classes, label));
  };
}
