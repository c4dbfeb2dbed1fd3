// What the latest questions show before their labels come: the answers given, and drifted features.

import { rareLabel } from "../parts/class-figures.js";
import { Fold } from "../parts/controls.js";
import { el } from "../parts/dom.js";
import { counted, percent, same } from "../parts/format.js";
import { bigFigure, card } from "../parts/layout.js";

const MOST_LABELS = 4;
const FEWEST_QUESTIONS = 100;
const [SHIFT, LARGE_SHIFT] = [0.1, 0.25]; // by the convention of the population stability index
const CHANCE = 20; // over the number of questions, twice the drift that chance alone gives
const NOTABLE = 0.05; // a change in the share of unknown values

export const TRAFFIC_POLLS = 3; // the service goes through a thousand questions for each reading

export const shareOf = (shares, label) => shares.find((one) => same(one.label, label))?.share ?? 0;

function answers({ shares }, { info, labels }) {
  const rare = rareLabel(info);
  const figure = ({ label, share }) => bigFigure(["Answered ", labels.tag(label)], percent(share));
  if (rare === undefined)
    return shares
      .toSorted((a, b) => b.share - a.share)
      .slice(0, MOST_LABELS)
      .map(figure);
  return bigFigure(["Being flagged as ", labels.tag(rare)], percent(shareOf(shares, rare)));
}

function drifted({ name, drift, unknown_share, learned_unknown_share }) {
  const lacks =
    Math.abs(unknown_share - learned_unknown_share) > NOTABLE &&
    ` It is unknown in ${percent(unknown_share)} of questions, and was in ${percent(learned_unknown_share)} of examples.`;
  const size = drift > LARGE_SHIFT ? "a lot" : "somewhat";
  return el(
    "li",
    el("span.condition", name),
    ` has drifted ${size}`,
    el("small", ` (index ${drift.toFixed(2)})`),
    ".",
    lacks,
  );
}

// Time always moves on, so these have drifted only if they are missing.
function clocksOf({ features, profiles }) {
  const moments = features.filter(({ unit }) => unit === "moment").map(({ name }) => name);
  return profiles ? [...moments, profiles.time, `${profiles.time}.hour`, `${profiles.time}.weekday`] : moments;
}

function drift({ n, features }, info, fold) {
  if (n < FEWEST_QUESTIONS) return el("p.hint", `Drift shows from ${FEWEST_QUESTIONS} questions on.`);
  const clocks = clocksOf(info);
  const isShifted = ({ name, drift, unknown_share, learned_unknown_share }) =>
    drift > SHIFT + CHANCE / n && (!clocks.includes(name) || unknown_share - learned_unknown_share > NOTABLE);
  const shifted = features.filter(isShifted);
  if (!shifted.length) return el("p", "No feature has drifted from the examples that it has learned.");
  return [el("ul.drifted", fold.shown(shifted).map(drifted)), fold.view(shifted.length)];
}

export function trafficPanel(model) {
  const fold = new Fold(3);
  return () => {
    const traffic = model.read("/traffic", { every: TRAFFIC_POLLS });
    const hint = traffic?.n
      ? `On the latest ${counted(traffic.n, "question")}, as answered, with experts’ rules and costs.`
      : traffic && "No question has come yet. Its answers and any drift will show here, before the labels come.";
    const content =
      traffic?.n > 0 &&
      el("div.incoming", el("dl.big", answers(traffic, model)), el("div", drift(traffic, model.info, fold)));
    return card("traffic", { title: "What is coming in?", hint }, content);
  };
}
