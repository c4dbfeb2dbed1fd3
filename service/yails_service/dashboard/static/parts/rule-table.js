// Rules with their figures. A row lives as long as its wording, so focus and selection stay.

import { Fold, button } from "./controls.js";
import { arrange, el, fill, refill } from "./dom.js";
import { count, listed, percent, signed, times } from "./format.js";
import { sentence } from "./sentence.js";

// Thousands of rows at once would freeze the page for seconds.
const NEW_ROWS_PER_TURN = 150;
const TURN_MS = 30;

const MOST_BASES = 6;

// The paper's learner has no base: its rules give no points.
export function howToRead(base, labels) {
  if (!base) return "Each of these rules gives its label outright. Experts’ rules come before the others.";
  if (!base.length) return null;
  const starts = base.map(({ label, points }) => `${labels.text(label)} at ${signed(points)}`);
  return [
    "Every rule that fits adds its points, which are log-odds, unless an expert’s rule decides. The labels start: ",
    listed(starts, { most: MOST_BASES }),
    ".",
  ];
}

export const FIGURES = {
  points: {
    name: "Points",
    meaning: "it adds",
    of: (rule) => (rule.points != null ? signed(rule.points) : rule.expert ? "decides" : "–"),
  },
  support: { name: "Support", meaning: "it fits", of: (rule) => count(rule.support) },
  consistency: {
    name: "Right",
    meaning: "on those",
    of: (rule) => percent(rule.support ? rule.consistency : null),
  },
  lift: { name: "Lift", meaning: "over all", of: (rule) => times(rule.lift) },
  record: {
    name: "Record",
    meaning: "as worded",
    of: (rule) =>
      rule.n_matched ? `${percent(rule.n_right / rule.n_matched)} of ${count(rule.n_matched)}` : "untested",
  },
};

export class RuleTable {
  rows = new Map(); // by id and wording

  // `onReview` gets a rule when its button is pressed; without it, rows have no button.
  constructor(labels, { nFirst, figures = Object.values(FIGURES), onReview, onFold }) {
    Object.assign(this, { labels, figures, onReview });
    this.fold = new Fold(nFirst, onFold ?? (() => this.show(...this.shown)));
    const headings = figures.map(({ name, meaning }) =>
      el(`th.${name.toLowerCase()}-figure`, { scope: "col" }, name, el("small", meaning)),
    );
    const head = el("tr", el("th", { scope: "col" }, "Rule"), headings, onReview && el("td"));
    this.body = el("tbody");
    this.table = el("table.rules", { hidden: true }, el("thead", head), this.body);
    this.nothing = el("p.nothing");
    this.node = el("div", this.table, this.nothing, this.fold.node);
  }

  // `total` may be more than the rules that were fetched.
  show(rules, whenEmpty, total = rules.length) {
    this.shown = [rules, whenEmpty, total];
    const rows = new Map();
    let nNew = 0;
    clearTimeout(this.nextTurn);
    for (const rule of this.fold.shown(rules, total)) {
      const key = `${rule.id} ${rule.expert} ${rule.pinned} ${rule.text}`;
      if (!this.rows.has(key) && ++nNew > NEW_ROWS_PER_TURN) {
        this.nextTurn = setTimeout(() => this.show(...this.shown), TURN_MS);
        break;
      }
      rows.set(key, this.rows.get(key) ?? this.newRow(rule));
      rows.get(key).update(rule);
    }
    this.rows = rows;
    arrange(
      this.body,
      [...rows.values()].map((row) => row.node),
    );
    this.table.hidden = !rules.length;
    fill(this.nothing, !rules.length && whenEmpty);
  }

  newRow(rule) {
    const words = sentence(rule, this.labels);
    if (rule.expert || rule.pinned) words.prepend(el("span.badge", rule.expert ? "Expert" : "Pinned"), " ");
    const cells = this.figures.map(({ name }) => {
      const cell = el("td.figure");
      cell.dataset.name = name; // shown before the figure on a phone
      return cell;
    });
    const review =
      this.onReview &&
      el(
        "td.review",
        button("Review", () => this.onReview(rule), "link"),
      );
    let drawn = null;
    const update = (latest) => {
      if (latest === drawn) return;
      rule = drawn = latest;
      this.figures.forEach((figure, at) => refill(cells[at], figure.of(rule)));
    };
    return { node: el("tr", el("td", words), cells, review), update };
  }
}
