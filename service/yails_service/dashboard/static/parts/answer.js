// An answer: its label, the probabilities, and the rules for and against it.

import { el, meter } from "./dom.js";
import { counted, percent, same } from "./format.js";
import { STATES, keyToSigns, sentence } from "./sentence.js";

const MOST_CLASSES = 4;
const MOST_REASONS = 25; // on each side

const LEADS = {
  expert: "An expert’s rule decided",
  foreground: "This foreground rule decided",
  background: "The rules’ points were added up, and this one gave most",
};

const NO_RULE = "No rule fits, so it goes by how common each label is.";
const HIDDEN_RULE = "The rule that led names a value that is too rare to be shown.";

// The rule that led an answer, drawn as `content`, or why there is none to show.
export function leader({ source, rule }, content) {
  if (!rule) return el("p.hint", source === "prior" ? NO_RULE : HIDDEN_RULE);
  return el("section.leader", el("h3", LEADS[source]), content ?? el("p.sentence", rule.text));
}

// The likeliest classes, and the answer's wherever it ranks.
export function odds({ label, probabilities }, labels) {
  const ranked = probabilities.toSorted((a, b) => b.probability - a.probability);
  const shown = ranked.filter((one, rank) => rank < MOST_CLASSES || same(one.label, label));
  const row = (one) =>
    el(
      `li.${labels.colour(one.label)}`,
      el("span", labels.text(one.label)),
      meter(one.probability),
      el("span.figure", percent(one.probability)),
    );
  return el("ul.bars.odds", shown.map(row));
}

function whyNotLikeliest({ label, probabilities, source }, labels) {
  const own = probabilities.find((one) => same(one.label, label))?.probability ?? 0;
  if (probabilities.every((one) => one.probability <= own)) return null;
  const cause = source === "expert" ? "an expert’s rule overrules the model" : "missing it costs more";
  return el("p.hint.overruled", labels.tag(label), ` is not the likeliest label, but ${cause}.`);
}

// A rule has points for every label, so it can pull another way than its own label suggests.
const pullsAsWorded = ({ rule, share }, answer) =>
  share >= 0 ? same(rule.label, answer) : !same(rule.label, answer);

function reason(contribution, answer, labels) {
  const { rule, share, matching_score } = contribution;
  const stateOf = ({ text }) => STATES.find((state) => contribution[state].some((one) => one.text === text));
  const isAsWorded = pullsAsWorded(contribution, answer);
  const notes = [`${percent(Math.abs(share))} of the weight`];
  if (matching_score < 1) notes.push(`fits ${percent(matching_score)}`);
  if (!isAsWorded) notes.push(`its own label is ${labels.text(rule.label)}`);
  const words = isAsWorded
    ? sentence(rule, labels, { stateOf })
    : sentence({ ...rule, label: answer }, labels, {
        stateOf,
        then: share < 0 ? "then less likely" : "then more likely",
      });
  return el("li", words, el("small", notes.join(" · ")));
}

function side(word, contributions, answer, labels) {
  if (!contributions.length) return null;
  const ranked = contributions.toSorted((a, b) => Math.abs(b.share) - Math.abs(a.share));
  const [first, ...rest] = ranked.slice(0, MOST_REASONS).map((one) => reason(one, answer, labels));
  const nLeft = ranked.length - 1;
  const summary = el("summary", nLeft > rest.length && `${rest.length} of `, counted(nLeft, "more rule"));
  return el(
    `section.${word.toLowerCase()}`,
    el("h3", `${word} `, labels.tag(answer)),
    el("ol.reasons", first),
    rest.length > 0 && el("details", summary, el("ol.reasons", rest)),
  );
}

function reasons(prediction, labels) {
  const { label, source, rule, probabilities } = prediction;
  const { contributions, withheld } = prediction.explanation;
  if (probabilities.length === 1 && source !== "expert") {
    return el("p.hint", "That is the only label it has seen so far.");
  }
  const first = contributions.find((one) => one.rule.id === rule?.id);
  const pros = contributions.filter((one) => one !== first && one.share > 0);
  const cons = contributions.filter((one) => one !== first && one.share < 0);
  const hidden = `Values too rare to be shown carried ${percent(withheld)} of all the weight.`;
  return [
    leader(prediction, first && el("ol.reasons", reason(first, label, labels))),
    side("For", pros, label, labels),
    side("Against", cons, label, labels),
    withheld > 0 && el("p.hint", hidden),
    contributions.length > 0 && keyToSigns(),
  ];
}

export function explainedAnswer(prediction, labels) {
  if (prediction.label === null) return el("p", "It has not learned anything yet, so it has no answer.");
  return [
    el("p.verdict", "It says ", labels.tag(prediction.label)),
    odds(prediction, labels),
    whyNotLikeliest(prediction, labels),
    reasons(prediction, labels),
  ];
}
