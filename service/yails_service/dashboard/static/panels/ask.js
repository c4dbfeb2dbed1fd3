// Ask the model a question, and show its answer for as long as that answers what the form says.

import { Fields } from "../form/fields.js";
import { explainedAnswer } from "../parts/answer.js";
import { button, form } from "../parts/controls.js";
import { card, el, fill, refill } from "../parts/dom.js";
import { clockTime, listed } from "../parts/format.js";
import { wasCancelled } from "../service/api.js";

const MOST_NAMES = 6;

function gapsIn(fields) {
  const gaps = {
    Unknown: fields.namesWhere(({ value }) => value === null),
    Absent: fields.namesWhere(({ value }) => value === undefined),
    "Rare or new to it": fields.namesWhere(({ remark }) => remark),
  };
  const note = ([gap, names]) =>
    names.length > 0 && el("span", `${gap}: `, listed(names, { most: MOST_NAMES }), ". ");
  return el("p.hint.gaps", Object.entries(gaps).map(note));
}

export function askPanel(model) {
  const fields = new Fields();
  const predict = model.latestOnly();
  const age = el("p.hint.age");
  const content = el("div.content");
  const answer = el("div.answer", { hidden: true }, age, content);
  content.ariaLive = "polite";
  let edition = 0; // of the form; each change makes a new one
  let shown = null; // { seq, time, edition } of the answer on the page

  function showAge() {
    const isOutdated = shown !== null && shown.edition !== edition;
    answer.classList.toggle("old", isOutdated);
    if (!shown) refill(age);
    else if (isOutdated) refill(age, "The question has changed since this answer.");
    else
      refill(
        age,
        `Answered at ${shown.time}.`,
        model.info.seq > shown.seq && " The model has changed since.",
      );
  }

  function noteChange() {
    edition++;
    showAge();
  }

  function show(origin, ...parts) {
    shown = origin;
    answer.hidden = !parts.length;
    fill(content, parts);
    showAge();
  }

  async function ask() {
    const features = fields.read();
    if (!features) return show(null);
    const [asked, gaps] = [edition, gapsIn(fields)];
    if (!shown) show(null, el("p.hint", "Asking…"));
    try {
      const reply = await predict("/predict", { method: "POST", body: { features, explain: true } });
      show({ seq: reply.seq, time: clockTime(), edition: asked }, explainedAnswer(reply, model.labels), gaps);
    } catch (error) {
      if (wasCancelled(error)) return;
      show(null, el("p.problem", `No answer. ${error.message}`));
    }
    (content.querySelector(".odds") ?? content).scrollIntoView({ block: "nearest" });
  }

  function tryExample() {
    fields.fillAtRandom();
    noteChange();
    ask();
  }

  function clear() {
    fields.clear();
    noteChange();
    show(null);
  }

  const buttons = el(
    "div.buttons",
    el("button.primary", "Ask"),
    button("Try an example", tryExample),
    button("Clear", clear),
  );
  const question = form(ask, fields.node, buttons);
  question.oninput = noteChange;
  const hint = "Leave blank what you don’t know. Tick “absent” for a feature that the case does not have.";
  return {
    node: card("ask", { title: "Ask it a question", hint }, question, answer),
    update(info) {
      fields.update(info);
      showAge();
    },
  };
}
