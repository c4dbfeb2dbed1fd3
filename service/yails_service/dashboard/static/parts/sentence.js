// A rule as a sentence: if this and that, then a label, or points for one.

import { button } from "./controls.js";
import { el, fill } from "./dom.js";
import { counted } from "./format.js";

const LONGEST = 44; // characters; a list of merchants can run to thousands
const SIGNS = { met: "✓", failed: "✗", unknown: "?" };

export const STATES = Object.keys(SIGNS);

const clause = (word, part) => el("span.clause", el("span.word", word), " ", part);

// The service sums up a list of thousands, and its text is then not the whole condition.
export const isCutShort = ({ values, n_values }) => n_values > values?.length;

function folded(condition) {
  const { text, values } = condition;
  const cut = text.lastIndexOf(", ", LONGEST);
  if (text.length <= LONGEST + 24 || !values || cut < 0 || isCutShort(condition)) return text;
  const node = el("span", { tabIndex: -1 });
  const unfold = () => fill(node, text).focus({ preventScroll: true });
  return fill(
    node,
    `${text.slice(0, cut)}, … `,
    button(counted(values.length, "value"), unfold, "link"),
    "}",
  );
}

function chip(condition, state) {
  if (!state) return el("span.condition", folded(condition));
  const sign = el("b", { role: "img", ariaLabel: `${state}:` }, SIGNS[state]);
  return el(`span.condition.${state}`, sign, " ", folded(condition));
}

// A scorecard's rule does not give the answer, and must not read as if it did.
const conclusion = (rule) => (rule.points == null ? "then" : "then points for");

// `stateOf` tells whether a condition was met, failed or unknown.
export function sentence(rule, labels, { stateOf = () => null, then = conclusion(rule) } = {}) {
  const premises = rule.conditions.map((condition, at) => [
    clause(at ? "and" : "if", chip(condition, stateOf(condition))),
    " ",
  ]);
  return el("div.sentence", premises, clause(premises.length ? then : "always", labels.tag(rule.label)));
}

export const otherwise = (label, labels) =>
  el("div.sentence.otherwise", clause("otherwise", labels.tag(label)));

export const keyToSigns = () =>
  el(
    "p.signs",
    STATES.map((state) => el(`span.${state}`, `${SIGNS[state]} ${state}`)),
  );
