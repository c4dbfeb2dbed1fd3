// One rule and its figures, in words.

import { el } from "./dom.js";
import { count, counted, listed, percent, signed, times } from "./format.js";
import { sentence } from "./sentence.js";

function examples({ label, support, consistency }, labels) {
  if (!support) return "It fits none of the examples that the model remembers.";
  return [
    `It fits ${counted(support, "remembered example")}. ${percent(consistency)} of them are `,
    labels.tag(label),
    ".",
  ];
}

export const fit = (rule, labels) => [
  examples(rule, labels),
  rule.support > 0 && ` That is ${times(rule.lift)} the overall rate.`,
];

function record({ n_matched, n_right }) {
  if (!n_matched) return "No example has tested this wording yet.";
  return `It has been right on ${count(n_right)} of the ${counted(n_matched, "example")} that it has matched since it was worded so.`;
}

const gain = ({ points }) => points != null && `It adds ${signed(points)} points. `;

export const ruleFacts = (rule, labels) =>
  el("div.rule-facts", sentence(rule, labels), el("p", gain(rule), examples(rule, labels), " ", record(rule)));

// A rule that the reader wrote. It may name what the model has never seen, which is often a slip.
export function writtenRuleFacts(rule, labels) {
  const strangers = rule.unknown_features.map((name) => `the feature “${name}”`);
  if (rule.new_label) strangers.push(`the label “${labels.text(rule.label)}”`);
  const caution =
    strangers.length > 0 &&
    el("p.caution", "The model has not seen ", listed(strangers, { last: "or" }), ". Check the spelling.");
  return el("div.rule-facts", sentence(rule, labels), el("p", fit(rule, labels)), caution);
}
