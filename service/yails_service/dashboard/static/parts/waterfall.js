// An answer's reasons as steps, from where a typical case starts to where this one ends.

import { el } from "./dom.js";
import { counted, percent, signed } from "./format.js";
import { meter, scaleOf } from "./layout.js";

const MOST_REASONS = 5;
const SLIGHT = 0.05; // points

const sumOf = (reasons) => reasons.reduce((sum, { points }) => sum + points, 0);

export const reasonLine = ({ text, points }) => [el("span.text", text), el("span.figure", signed(points))];

// The few reasons that are worth a step each, and the others.
export function splitReasons(reasons) {
  const nMain = reasons.filter(
    ({ points }, at) => at === 0 || (at < MOST_REASONS && Math.abs(points) >= SLIGHT),
  ).length;
  return [reasons.slice(0, nMain), reasons.slice(nMain)];
}

// `total` is the log-odds of `target` over `rival`. A stored decision has only its strongest
// reasons, so it is not `isWhole`. Only with two classes do points stand for a chance.
export function waterfall({ target, rival, reasons, total, isWhole, isBinary }, labels) {
  const [main, rest] = splitReasons(reasons);
  const steps = [...main];
  if (rest.length) steps.push({ text: counted(rest.length, "smaller reason"), points: sumOf(rest) });
  const levels = [total - sumOf(reasons)];
  for (const { points } of steps) levels.push(levels.at(-1) + points);
  const place = scaleOf(levels);
  const chance = (points) => (isBinary ? `: ${percent(1 / (1 + Math.exp(-points)))}` : "");
  const end = (text, points) => el("li.end", reasonLine({ text, points }), meter(place(points), place(points)));
  const step = (reason, at) =>
    el(
      "li.step",
      { class: labels.colour(reason.points > 0 ? target : rival) },
      reasonLine(reason),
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
