// An answer, new or stored: its label, its score and its reasons. Its rules are one click further.

import { el } from "./dom.js";
import { count, percent, same, signed } from "./format.js";
import { meter } from "./layout.js";
import { premises, sentence } from "./sentence.js";
import { reasonLine, splitReasons, waterfall } from "./waterfall.js";

const MOST_CLASSES = 4;
const MOST_RULES = 25;

const SOURCES = {
  foreground: "The scorecard alone gives this answer too.",
  background: "The scorecard alone would answer otherwise, so these are the background’s rules.",
};

const likeliestFirst = ({ probabilities }, labels) =>
  probabilities.filter(({ label }) => !labels.isOutcome(label)).sort((a, b) => b.probability - a.probability);

const chanceOf = ({ probabilities }, label) => probabilities.find((one) => same(one.label, label))?.probability ?? 0;

// "fraud, with a 97% chance of fraud". An expert's rule has no chance to tell.
export function said(answer, labels, target = answer.target ?? answer.label) {
  if (answer.label === null) return "nothing, having learned nothing";
  const score = `${percent(chanceOf(answer, target))} chance of ${labels.text(target)}`;
  return [labels.tag(answer.label), " ", el("span.score", answer.source === "expert" ? "by an expert’s rule" : score)];
}

// The likeliest classes, and the answer's wherever it ranks.
function odds(answer, labels) {
  const shown = likeliestFirst(answer, labels).filter(
    (one, rank) => rank < MOST_CLASSES || same(one.label, answer.label),
  );
  const row = ({ label, probability }) =>
    el(
      "li",
      { class: labels.colour(label) },
      el("span", labels.text(label)),
      meter(probability),
      el("span.figure", percent(probability)),
    );
  return el("ul.bars.odds", shown.map(row));
}

export function whyNotLikeliest(answer, labels) {
  const [likeliest] = likeliestFirst(answer, labels);
  if (answer.source === "expert" || !(likeliest?.probability > chanceOf(answer, answer.label))) return null;
  const [given, other] = [answer.label, likeliest.label].map((label) => labels.text(label));
  return el("p.hint.overruled", `A cost moved this answer: ${other} is likelier, but a missed ${given} costs more.`);
}

// The odds, and the reasons if they have points: those of a rule that decides outright have none.
export function account(answer, { target, reasons, isWhole }, model) {
  const { labels } = model;
  const likely = likeliestFirst(answer, labels);
  const rival = likely.find(({ label }) => !same(label, target))?.label;
  const total = Math.log(chanceOf(answer, target) / chanceOf(answer, rival));
  const isBinary = likely.length === 2;
  const hasSteps = reasons?.some(({ points }) => points) && Number.isFinite(total);
  return [
    whyNotLikeliest(answer, labels),
    likely.length > 2 && answer.source !== "expert" && odds(answer, labels),
    hasSteps && waterfall({ target, rival, reasons, total, isWhole, isBinary }, model),
  ];
}

// The service gives a rule's points for the answer. With two classes they can be told as the reasons are.
function rulesBehind(answer, labels) {
  const { label, source, explanation } = answer;
  const { target, contributions, withheld, reasons } = explanation;
  const side = likeliestFirst(answer, labels).length === 2 ? target : label;
  const strongest = contributions.toSorted((a, b) => Math.abs(b.points) - Math.abs(a.points)).slice(0, MOST_RULES);
  const line = (one) =>
    el(
      "li",
      el("div.sentence", premises(one.rule, one)),
      el("span.figure", signed(same(side, label) ? one.points : -one.points)),
    );
  const [, smaller] = splitReasons(reasons);
  const some = strongest.length < contributions.length && ` These are the strongest of ${count(contributions.length)}.`;
  return el(
    "details.behind",
    el("summary", "The rules behind it"),
    el("p.hint", SOURCES[source] ?? "No rule that can be shown fits it.", some),
    strongest.length > 0 && [
      el("h3", "Each rule’s points for ", labels.tag(side)),
      el("ol.contributions", strongest.map(line)),
      el("p.hint", "The reasons count every rule, met or not, so their points differ from these."),
    ],
    withheld > 0 && el("p.hint", `Values too rare to be shown gave ${percent(withheld)} of the rules’ points.`),
    smaller.length > 0 && [
      el("h3", "The smaller reasons"),
      el(
        "ol.reasons",
        smaller.map((one) => el("li", reasonLine(one))),
      ),
    ],
  );
}

export function explainedAnswer(prediction, model) {
  const { labels } = model;
  const { label, source, probabilities, explanation } = prediction;
  if (label === null) return el("p", "It has not learned anything yet, so it has no answer.");
  const verdict = el("p.verdict", "It says ", said(prediction, labels, explanation.target));
  if (probabilities.length === 1 && source !== "expert") {
    return [verdict, el("p.hint", "That is the only label it has seen so far.")];
  }
  const decider = explanation.contributions.find(({ points }) => points === null);
  return [
    verdict,
    account(prediction, { ...explanation, isWhole: true }, model),
    decider
      ? el("section.decider", el("h3", "This rule decided"), sentence(decider.rule, labels, decider))
      : rulesBehind(prediction, labels),
  ];
}
