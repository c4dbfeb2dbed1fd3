// One rule and its figures, in words.

import { el } from "./dom.js";
import { count, counted, listed, percent, times } from "./format.js";
import { sentence } from "./sentence.js";

export function fit({ label, support, consistency, lift }, labels) {
  if (!support) return "It takes none of the examples that the model remembers.";
  const examples = counted(support, "remembered example");
  return [
    `It takes ${examples}. ${percent(consistency)} of them are `,
    labels.tag(label),
    `: ${times(lift)} the overall rate.`,
  ];
}

function record({ n_matched, n_right }) {
  if (!n_matched) return "No example has tested this wording yet.";
  return `Since it was worded so, it has been right on ${count(n_right)} of ${counted(n_matched, "new example")}.`;
}

export const ruleFacts = (rule, labels) =>
  el("div.rule-facts", sentence(rule, labels), el("p", fit(rule, labels), " ", record(rule)));

// A rule that the reader wrote. It may name what the model has never seen, which is often a slip.
export function writtenRuleFacts(rule, labels) {
  const strangers = rule.unknown_features.map((name) => `the feature “${name}”`);
  if (rule.new_label) strangers.push(`the label “${labels.text(rule.label)}”`);
  const caution =
    strangers.length > 0 &&
    el("p.caution", "The model has not seen ", listed(strangers, { last: "or" }), ". Check the spelling.");
  return el("div.rule-facts", sentence(rule, labels), el("p", fit(rule, labels)), caution);
}
