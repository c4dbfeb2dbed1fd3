// An answer's reasons as steps, from where a typical case starts to where this one ends.

import { el } from "./dom.js";
import { counted, percent, signed } from "./format.js";
import { meter, scaleOf } from "./layout.js";

const MOST_REASONS = 5;
const MOST_STORED = 10;
const SLIGHT = 0.05; // of the strongest reason

const sumOf = (reasons) => reasons.reduce((sum, { points }) => sum + points, 0);

export const reasonLine = ({ text, points }) => [el("span.text", text), el("span.figure", signed(points))];

// The few reasons that are worth a step each, and the others.
export function splitReasons(reasons) {
  const counts = ({ points }) => Math.abs(points) >= SLIGHT * Math.abs(reasons[0].points);
  const nMain = Math.min(reasons.filter(counts).length, MOST_REASONS);
  return [reasons.slice(0, nMain), reasons.slice(nMain)];
}

// `total` is the log-odds of `target` over `rival`. A stored decision has only its strongest
// reasons, so it is not `isWhole`. Only with two classes do points stand for a chance.
export function waterfall({ target, rival, reasons, total, isWhole, isBinary }, { info, labels }) {
  const [main, rest] = isWhole ? splitReasons(reasons) : [reasons.slice(0, MOST_STORED), []];
  const told = [...main, ...rest];
  const steps = [...main];
  if (rest.length) steps.push({ text: counted(rest.length, "smaller reason"), points: sumOf(rest) });
  const levels = [total - sumOf(told)];
  for (const { points } of steps) levels.push(levels.at(-1) + points);
  const place = scaleOf(levels);
  const chance = (points) => (isBinary ? `: ${percent(1 / (1 + Math.exp(-points)))}` : "");
  const end = (text, points) => el("li.end", reasonLine({ text, points }), meter(place(points), place(points)));
  const step = (reason, at) =>
    el(
      "li.step",
      { class: labels.colour(reason.points > 0 ? target : rival) },
      reasonLine(reason),
      Object.hasOwn(info.derived_features, reason.feature) && el("small", info.derived_features[reason.feature]),
      meter(place(levels[at + 1]), place(levels[at])),
    );
  return el(
    "section.waterfall",
    el("h3", "Points for ", labels.tag(target), " over ", labels.tag(rival)),
    el(
      "ol",
      { style: { "--even": `${place(0) * 100}%` } },
      end(isWhole ? `A typical case${chance(levels[0])}` : "A typical case, and all other reasons", levels[0]),
      steps.map(step),
      end(`This case${chance(total)}`, total),
    ),
    el("p.hint", `The points add up. Further right, ${labels.text(target)} is likelier. The line marks even odds.`),
  );
}
