// Ask the model a question, and show its answer for as long as that answers what the form says.

import { Fields } from "../form/fields.js";
import { explainedAnswer } from "../parts/answer.js";
import { button, form } from "../parts/controls.js";
import { el, newId, redraw } from "../parts/dom.js";
import { clockTime, listed, same } from "../parts/format.js";
import { card } from "../parts/layout.js";
import { versionName } from "../parts/versions.js";
import { wasCancelled } from "../service/api.js";

const MOST_NAMES = 6;
const MOST_TRIES = 5;
const UNSEEN = "a value that nobody has";

const HEADING = {
  title: "Ask it a question",
  hint: "Leave blank what you don’t know. Tick “absent” for a feature that the case does not have.",
};

function gapsIn(fields) {
  const gaps = {
    Unknown: fields.namesWhere(({ value }) => value === null),
    Absent: fields.namesWhere(({ value }) => value === undefined),
    "Rare or new to it": fields.namesWhere(({ remark }) => remark),
  };
  const note = ([gap, names]) => names.length > 0 && `${gap}: ${listed(names, { most: MOST_NAMES }).join("")}. `;
  return el("p.hint.gaps", Object.entries(gaps).map(note));
}

// The service lists no rare value, so only an answer tells whether it knows a code as text: the
// answer then differs from that for a new value. Learning between the two would blur that.
async function knowsAsText(model, features, name, text) {
  const derived = Object.fromEntries(Object.keys(model.info.derived_features).map((own) => [own, null]));
  const queries = [text, UNSEEN].map((value) => ({ features: { ...features, ...derived, [name]: value } }));
  for (let nTries = 0; nTries < MOST_TRIES; nTries++) {
    const [own, other] = (await model.call("/predict-batch", { method: "POST", body: { queries } })).predictions;
    if (own.seq === other.seq) return !same(own.probabilities, other.probabilities);
  }
  return false;
}

export function askPanel(model) {
  const [fields, id] = [new Fields(), newId()];
  let nAsked = 0;
  let shown = null; // { content }, and of an answer { reply, time, question }

  async function answer(features) {
    const [question, gaps] = [fields.question, gapsIn(fields)];
    for (const [name, text] of fields.ambiguousCodes) {
      if (await knowsAsText(model, features, name, text)) features[name] = text;
    }
    const reply = await model.call("/predict", { method: "POST", body: { features, explain: true } });
    const unseen = listed(reply.unknown_features ?? [], { most: MOST_NAMES, last: "or" });
    const caution =
      unseen.length > 0 &&
      el("p.caution", "The model does not know ", unseen, ", and ignored it. Check the spelling.");
    const clock = model.info.profiles?.time;
    const timeless =
      clock && features[clock] == null && el("p.caution", `Without ${clock}, all that the profiles count is unknown.`);
    return { reply, question, time: clockTime(), content: [caution, timeless, explainedAnswer(reply, model), gaps] };
  }

  async function ask() {
    const [number, features] = [++nAsked, fields.read()];
    if (!features) return (shown = null);
    shown ??= { content: el("p.hint", "Asking…") };
    const failed = (error) =>
      wasCancelled(error) ? null : { content: el("p.problem", `No answer. ${error.message}`) };
    const result = await answer(features).catch(failed);
    if (number !== nAsked) return;
    shown = result;
    await redraw();
    // The reasons come into sight, and then the verdict, if there is no room for both.
    const node = document.getElementById(id);
    for (const part of [node?.querySelector(".waterfall") ?? node, node?.querySelector(".verdict")]) {
      part?.scrollIntoView({ block: "nearest" });
    }
  }

  function tryExample() {
    fields.fillAtRandom();
    ask();
  }

  function clear() {
    fields.clear();
    nAsked++;
    shown = null;
  }

  function answerView() {
    const { content, reply, time, question } = shown ?? {};
    const isOld = Boolean(reply) && question !== fields.question;
    const origin = () => [
      `Answered by ${versionName(reply.release)} at ${time}.`,
      model.info.seq > reply.seq && " The model has changed since.",
    ];
    return el(
      "div.answer",
      { id, hidden: !shown, class: isOld && "old" },
      el("p.hint.age", reply && (isOld ? "The question has changed since this answer." : origin())),
      el("div.content", { "aria-live": "polite" }, content),
    );
  }

  return () => {
    const buttons = el(
      "div.buttons",
      el("button.primary", "Ask"),
      button("Try an example", tryExample),
      button("Clear", clear),
    );
    return card("ask", HEADING, form(ask, fields.view(model.info), buttons), answerView());
  };
}
