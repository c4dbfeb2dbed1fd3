// An expert's rule: its text, to preview on what the model remembers and then to save.

import { Task, VERBATIM, action, bound, form, labelled } from "./controls.js";
import { confirmThen } from "./dialog.js";
import { el } from "./dom.js";
import { counted, listed, percent, same, written } from "./format.js";
import { sentence } from "./sentence.js";

const EXAMPLE = "IF country = XX AND amount > 500 THEN fraud";
const MOST_UNSEEN = 4;

// What a rule names and the model has not seen, which is often a slip.
function unseenIn(rule, { info, labels }) {
  const newValues = ({ feature, values = [] }) => {
    const known = info.features.find(({ name }) => name === feature);
    if (!known?.n_categories) return [];
    const isNew = (value) =>
      (known.kind === "nominal" || typeof value === "string") && !known.categories.some((one) => same(one, value));
    const among = known.n_categories > known.categories.length ? "among the common values of" : "as";
    return values.filter(isNew).map((value) => `“${value.literal ?? written(value)}” ${among} ${feature}`);
  };
  return [
    ...rule.unknown_features.map((name) => `the feature “${name}”`),
    ...(rule.new_label ? [`the label “${labels.text(rule.label)}”`] : []),
    ...rule.conditions.flatMap(newValues),
  ];
}

function caution(rule, model) {
  const unseen = listed(unseenIn(rule, model), { most: MOST_UNSEEN, last: "or" });
  if (unseen.length) return el("p.caution", "The model has not seen ", unseen, ". Check the spelling.");
  return !rule.support && el("p.caution", "It fits no example that the model remembers. Check it.");
}

function previewView(rule, model) {
  const fit = `It fits ${counted(rule.support, "remembered example")}, and ${percent(rule.consistency)} of them are `;
  return el(
    "div.rule-facts",
    sentence(rule, model.labels),
    rule.support > 0 && el("p", fit, model.labels.tag(rule.label), "."),
    caution(rule, model),
  );
}

// `save({ text, note, author })` makes the change. It waits for a confirmation if the rule looks
// misspelt, or if there is a `loss` to tell of. Returns a function that describes the editor.
export function ruleEditor(model, { rule, verb, loss, save }) {
  const blank = () => ({ text: rule?.text ?? "", note: rule?.note ?? "", author: rule?.author ?? "" });
  const draft = blank();
  const task = new Task();
  const preview = (text) => model.call("/rules/preview", { method: "POST", body: { text } });

  async function showPreview() {
    const { text } = draft;
    const tried = await preview(text);
    return () => text === draft.text && previewView(tried, model);
  }

  async function submit() {
    const body = { text: draft.text, note: draft.note.trim() || null, author: draft.author.trim() || null };
    const tried = await preview(body.text);
    const finish = async () => {
      await save(body);
      Object.assign(draft, blank(), { author: draft.author });
    };
    if (!loss && !caution(tried, model)) return finish();
    confirmThen({ title: "Save this rule?", verb, effect: [previewView(tried, model), loss] }, finish);
  }

  const start = (doing, work) => () => draft.text.trim() && task.run(doing, work);
  const text = () => el("textarea.code", { placeholder: EXAMPLE, rows: 3, ...VERBATIM, ...bound(draft, "text") });
  return (...more) => [
    form(
      start("Trying it…", showPreview),
      labelled("Rule", text()),
      el(
        "div.pair",
        labelled("Note", el("input", bound(draft, "note"))),
        labelled("Author", el("input", bound(draft, "author"))),
      ),
      more,
      el("div.buttons", el("button", "Preview"), action(verb, start("Saving…", submit), { look: "primary" })),
    ),
    task.view(),
  ];
}
