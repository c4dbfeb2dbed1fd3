// A rule as a sentence: if this and that, then a label, or points for one.

import { button } from "./controls.js";
import { openDialog } from "./dialog.js";
import { el } from "./dom.js";
import { counted } from "./format.js";

const LONGEST = 44; // characters; a list of merchants can run to thousands
const SIGNS = { failed: "✗", unknown: "?" };

const clause = (word, part) => el("span.clause", el("span.word", word), " ", part);

// The service sums up a list of thousands, and its text is then not the whole condition.
export const isCutShort = ({ values, n_values }) => n_values > values?.length;

function folded(condition) {
  const { text, values } = condition;
  const cut = text.lastIndexOf(", ", LONGEST);
  if (text.length <= LONGEST + 24 || !values || cut < 0 || isCutShort(condition)) return text;
  const size = counted(values.length, "value");
  const unfold = () => openDialog(size, () => el("pre", text));
  return [`${text.slice(0, cut)}, … `, button(size, unfold, { look: "link" }), "}"];
}

function chip(condition, state) {
  const sign = state && [el("b", { role: "img", "aria-label": `${state}:` }, SIGNS[state]), " "];
  return el("span.condition", { class: state, title: state }, sign, folded(condition));
}

// `outcomes` may list the conditions that `failed` or were `unknown`.
export function premises({ conditions }, outcomes = {}) {
  const stateOf = ({ text }) => Object.keys(SIGNS).find((state) => outcomes[state]?.some((one) => one.text === text));
  return conditions.map((condition, at) => [clause(at ? "and" : "if", chip(condition, stateOf(condition))), " "]);
}

// A rule of the scorecard or the background does not give the answer, and must not read as if it did.
function conclusion({ conditions, points, expert, utility }) {
  if (!conditions.length) return "always";
  if (points != null) return "then points for";
  return expert || utility ? "then" : "then leans to";
}

export const sentence = (rule, labels, outcomes) =>
  el("div.sentence", premises(rule, outcomes), clause(conclusion(rule), labels.tag(rule.label)));

// The note and the author of a rule or a release.
export const signature = ({ note, author }) =>
  (note || author) && el("p.hint.signature", [note && `“${note}”`, author].filter(Boolean).join(" · "));
