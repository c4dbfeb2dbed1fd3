// An answer: its label, the probabilities, its reasons, and the rules for and against it.

import { el, meter } from "./dom.js";
import { counted, percent, same, signed } from "./format.js";
import { STATES, keyToSigns, sentence } from "./sentence.js";

const MOST_CLASSES = 4;
const MOST_REASONS = 5; // before the rest are folded
const MOST_RULES = 25; // on each side

const LEADS = {
  expert: "An expert’s rule decided",
  foreground: "The foreground alone gives this label. This rule did most for it",
  background: "The background rules gave this label. This one did most for it",
};

const NO_RULE = "No rule fits, so it goes by how common each label is.";
const NO_LEADER = "No rule that can be shown did most for this label.";

// The rule that led an answer, drawn as `content`, or why there is none to show.
export function leader({ source, rule }, content) {
  if (!rule) return el("p.hint", source === "prior" ? NO_RULE : NO_LEADER);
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

// Each feature's points for the target. A rule that decides outright has none to share out.
export function reasonList({ target, rival, base, reasons }, labels) {
  if (!reasons.some(({ points }) => points)) return null;
  const line = ({ points, text }) => el("li", el("span.figure", signed(points)), el("span", text));
  const rest = reasons.slice(MOST_REASONS);
  return el(
    "section.why",
    el("h3", "Points for ", labels.tag(target), rival != null && [" over ", labels.tag(rival)]),
    el("ol", reasons.slice(0, MOST_REASONS).map(line)),
    rest.length > 0 && el("details", el("summary", counted(rest.length, "more reason")), el("ol", rest.map(line))),
    base != null && el("p.hint", `With a base of ${signed(base)}, they add up to the log-odds.`),
  );
}

// A background rule has points for every label, so it can pull another way than its own label suggests.
const pullsAsWorded = ({ rule, share }, answer) =>
  share >= 0 ? same(rule.label, answer) : !same(rule.label, answer);

function ruleLine(contribution, answer, labels) {
  const { rule, points, share, matching_score } = contribution;
  const stateOf = ({ text }) => STATES.find((state) => contribution[state].some((one) => one.text === text));
  const isAsWorded = pullsAsWorded(contribution, answer);
  const notes = [`${percent(Math.abs(share))} of the weight`];
  if (points != null) notes.unshift(`${signed(points)} points for ${labels.text(answer)}`);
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
  const [first, ...rest] = ranked.slice(0, MOST_RULES).map((one) => ruleLine(one, answer, labels));
  const nLeft = ranked.length - 1;
  const summary = el("summary", nLeft > rest.length && `${rest.length} of `, counted(nLeft, "more rule"));
  return el(
    `section.${word.toLowerCase()}`,
    el("h3", `${word} `, labels.tag(answer)),
    el("ol.reasons", first),
    rest.length > 0 && el("details", summary, el("ol.reasons", rest)),
  );
}

function account(prediction, labels) {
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
    reasonList(prediction.explanation, labels),
    leader(prediction, first && el("ol.reasons", ruleLine(first, label, labels))),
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
    account(prediction, labels),
  ];
}
