// Rules with their figures. A column is { name, meaning, of(rule) }.

import { button } from "./controls.js";
import { el } from "./dom.js";
import { count, listed, percent, signed } from "./format.js";
import { columnHeading, meter, scaleOf } from "./layout.js";
import { sentence } from "./sentence.js";

const MOST_BASES = 6;

// The paper's learner has no base: its rules give no points.
export function howToRead(base, labels) {
  if (!base) return el("p.hint.base", "Each of these rules gives its label outright. Experts’ rules come first.");
  const starts = base
    .filter(({ label }) => !labels.isOutcome(label))
    .map(({ label, points }) => `${signed(points)} for ${labels.text(label)}`);
  const start = starts.length > 0 && ["With no rule met, a case has ", listed(starts, { most: MOST_BASES }), ". "];
  return el("p.hint.base", start, "Every rule that fits adds its points, unless an expert’s rule decides.");
}

// The bars of `rules` share one scale.
export function pointsColumn(rules, labels) {
  const place = scaleOf(rules.map(({ points }) => points ?? 0));
  const bar = ({ points, label }) =>
    el("span.points", { class: labels.colour(label) }, meter(place(points), place(0)), signed(points));
  return { name: "Points", meaning: "it adds", of: (rule) => (rule.points == null ? "decides" : bar(rule)) };
}

export const RECORD_COLUMNS = [
  { name: "Fits", meaning: "examples", of: (rule) => count(rule.support) },
  { name: "Right", meaning: "have its label", of: (rule) => percent(rule.support ? rule.consistency : null) },
];

// `onReview` gets a rule when its button is pressed; without it, rows have no button.
export function ruleTable(rules, labels, { columns, whenEmpty, onReview }) {
  if (!rules.length) return el("p.nothing", whenEmpty);
  const row = (rule) =>
    el(
      "tr",
      { key: rule.id },
      el(
        "td",
        (rule.expert || rule.pinned) && el("span.badge", rule.expert ? "Expert" : "Pinned"),
        sentence(rule, labels),
      ),
      columns.map(({ name, of }) => el("td.figure", { "data-name": name }, of(rule))),
      onReview &&
        el(
          "td.review",
          button("Review", () => onReview(rule), { look: "link" }),
        ),
    );
  const headings = ["Rule", ...columns.map(({ name, meaning }) => [name, meaning])].map(columnHeading);
  return el("table.rules", el("thead", el("tr", headings, onReview && el("td"))), el("tbody", rules.map(row)));
}

export const scorecardTable = (rules, labels, options) =>
  ruleTable(rules, labels, { columns: [pointsColumn(rules, labels), ...RECORD_COLUMNS], ...options });
