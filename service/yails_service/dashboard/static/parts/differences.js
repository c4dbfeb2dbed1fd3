// How one set of rules differs from an earlier one.

import { el } from "./dom.js";
import { count, counted, listed, signed } from "./format.js";
import { sentence } from "./sentence.js";

const MOST_LINES = 20; // of each kind

const movesVisibly = (before, after) => signed(before) !== signed(after);

function lines(items, line) {
  const nLeft = items.length - MOST_LINES;
  return [items.slice(0, MOST_LINES).map(line), nLeft > 0 && el("li.nothing", `And ${count(nLeft)} more.`)];
}

export function differencesView({ added, removed, changed, reordered, base, costs }, labels) {
  const moved = changed.filter(({ before, after }) => movesVisibly(before.points, after.points));
  const starts = base.filter(({ before, after }) => before === null || after === null || movesVisibly(before, after));
  const points = (figure) => (figure === null ? "none" : signed(figure));
  const line = (word, what, figure) =>
    el("li", el("small.change", { class: word.toLowerCase() }, word), what, el("span.figure", figure));
  const ruleLine = (word) => (rule) =>
    line(word, sentence(rule, labels), rule.points === null ? "decides" : signed(rule.points));
  const movedLine = ({ before, after }) =>
    line("Points", sentence(after, labels), `${signed(before.points)} → ${signed(after.points)}`);
  const classLine =
    (word, format) =>
    ({ label, before, after }) =>
      line(word, el("div", labels.tag(label)), `${format(before)} → ${format(after)}`);
  const main = [
    lines(added, ruleLine("Added")),
    lines(removed, ruleLine("Removed")),
    lines(costs, classLine("Cost", String)),
  ];
  const minor = [
    moved.length > 0 && counted(moved.length, "rule"),
    starts.length > 0 && counted(starts.length, "label"),
  ].filter(Boolean);
  if (!added.length && !removed.length && !costs.length && !reordered && !minor.length)
    return el("p.nothing", "Nothing has changed.");
  return el(
    "div.differences",
    el("ul", main),
    reordered && el("p", "The rules that decide outright come in another order."),
    minor.length > 0 &&
      el(
        "details",
        el("summary", "The points of ", listed(minor), " moved"),
        el("ul", lines(moved, movedLine), lines(starts, classLine("Start", points))),
      ),
  );
}
