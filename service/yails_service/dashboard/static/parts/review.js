// The dialog in which one rule is read, and pinned, edited, banned or removed.

import { Outcome, button } from "./controls.js";
import { openDialog } from "./dialog.js";
import { el } from "./dom.js";
import { ruleEditor } from "./rule-editor.js";
import { fit, ruleFacts } from "./rule-facts.js";
import { isCutShort } from "./sentence.js";

export const READ_ONLY = "Changes need a read-write key.";

const PIN = ["Pin", "POST", "/pin", "Keep it in the foreground as it is worded. Its points are still learned."];
const PIN_OUTRIGHT = ["Pin", "POST", "/pin", "Make it an expert’s: it decides outright whenever it fits."];
const UNPIN = ["Unpin", "DELETE", "/pin", "Let learning reword or demote it again."];
const REMOVE = ["Remove", "DELETE", "", "Drop it. The model may learn it again."];
const BAN = ["Ban", "POST", "/ban", "Drop it, and keep it and its near copies from being learned."];

// As an expert’s, a rule gives its label to every case that it fits, however few of them have it.
function standingAlone(model, { text }) {
  const outcome = new Outcome();
  outcome.of("Trying it alone…", async () => {
    const alone = await model.call("/rules/preview", { method: "POST", body: { text } });
    return el("p.alone", el("b", "Alone, as an expert’s rule: "), fit(alone, model.labels));
  });
  return outcome.node;
}

function actions(model, rule, onChanged) {
  const outcome = new Outcome();
  // The version makes the service refuse if learning has reworded the rule since it was read.
  const change = async (method, path, body) => {
    await model.change(method, `/rules/${rule.id}${path}`, { query: { version: rule.version }, body });
    onChanged();
  };
  const action = ([verb, method, path, effect]) => {
    const act = () => outcome.of("Working…", () => change(method, path));
    return el("li", button(verb, act), el("span.hint", effect));
  };
  const save = (text) => change("PUT", "", { text });
  const editor = ruleEditor(model, { text: rule.text, verb: "Save as an expert’s rule", save });
  const pin = rule.pinned ? UNPIN : rule.points == null ? PIN_OUTRIGHT : PIN; // the paper's learner has no points
  const hasWholeText = !rule.conditions.some(isCutShort);
  return [
    hasWholeText && !rule.expert && standingAlone(model, rule),
    el("ul.actions", (rule.expert ? [REMOVE, BAN] : [pin, REMOVE, BAN]).map(action)),
    outcome.node,
    hasWholeText && el("details", el("summary", "Edit its wording"), editor),
  ];
}

export function reviewRule(model, rule, onChanged) {
  const finish = () => {
    dialog.close();
    onChanged?.();
  };
  const title = rule.expert ? "An expert’s rule" : "A learned rule";
  const rest = model.mayWrite
    ? actions(model, rule, finish)
    : [el("pre", rule.text), el("p.hint", READ_ONLY)];
  const dialog = openDialog(model, title, ruleFacts(rule, model.labels), rest);
}
