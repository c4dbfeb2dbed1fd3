// How the live model has done over time: on its rare class if it has one, or else by accuracy.

import { rareLabel } from "../parts/class-figures.js";
import { el } from "../parts/dom.js";
import { asText, count, counted, percent } from "../parts/format.js";
import { bigFigure, card } from "../parts/layout.js";
import { TimeCharts } from "../parts/plot.js";
import { ofLiveModel } from "../parts/versions.js";

const MOST_RECALLS = 50;
const STEADY = 100; // cases of the rare class, on which a share no longer jumps about
const [FEWEST_BLOCKS, MOST_BLOCKS] = [10, 50];
const TOPS = [0.002, 0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 1];

const ACCURACIES = {
  accuracy: "This model",
  majority_accuracy: "Guessing the commonest label",
  last_label_accuracy: "Repeating the last label",
};

const legend = (series, point) =>
  el(
    "dl.big.legend",
    Object.entries(series).map(([name, title]) => bigFigure(title, percent(point[name]), name)),
  );

const until = (point, points) => (point === points.at(-1) ? "" : ` up to example ${count(point.n_scored)}`);

// Each point sums up the blocks that lead to it.
function rolling(blocks) {
  const total = (some, key) => some.reduce((sum, block) => sum + block[key], 0);
  const wanted = Math.ceil((STEADY * blocks.length) / total(blocks, "n_positive") / FEWEST_BLOCKS) * FEWEST_BLOCKS;
  const size = Math.min(wanted, MOST_BLOCKS);
  const points = blocks.map(({ n_scored }, at) => {
    const some = blocks.slice(Math.max(0, at + 1 - size), at + 1);
    const [n, had, flagged, caught] = ["n", "n_positive", "n_flagged", "n_caught"].map((key) => total(some, key));
    const shares = { recall: had ? caught / had : null, precision: flagged ? caught / flagged : null };
    return { n_scored, n, had, flagged: flagged / n, rate: had / n, ...shares };
  });
  return points.slice(Math.min(size - 1, points.length >> 1));
}

function ofRareClass(label, blocks, charts, labels) {
  const points = rolling(blocks);
  const point = charts.choose(points);
  const name = labels.text(label);
  const top = TOPS.find((own) => points.every(({ flagged, rate }) => Math.max(flagged, rate) <= own));
  const chart = (title, series, options) =>
    el("div", legend(series, point), charts.view(title, Object.keys(series), options));
  const basis = `On ${until(point, points) ? "the" : "the latest"} ${counted(point.n, "labelled example")}${until(point, points)}`;
  return [
    el("p.hint.period", `${basis}, ${count(point.had)} of them `, labels.tag(label), "."),
    el(
      "div.charts",
      chart("What is caught", { recall: `Of ${name}, caught`, precision: "Of flags, right" }),
      chart("What is flagged", { flagged: "Were flagged", rate: `Were ${name}` }, { top }),
    ),
  ];
}

function ofAccuracy(model, charts) {
  const { recent, lifetime, history } = model.info.metrics;
  if (!lifetime.n) return el("p.nothing", "Scores start with the next example.");
  const earlier = history.filter(({ n }) => n < lifetime.n).map((point) => ({ ...point, n_scored: point.n }));
  const points = [...earlier, { ...recent, n_scored: lifetime.n }];
  const point = charts.choose(points);
  const changes = model.read("/history", { query: { kind: "recall", limit: MOST_RECALLS } })?.changes ?? [];
  const recalls = changes.map(({ n_scored }) => n_scored).filter((n) => n >= points[0].n_scored && n <= lifetime.n);
  const period = until(point, points)
    ? `As it stood after ${counted(point.n_scored, "example")}.`
    : `On the latest ${counted(recent.n, "example")}, each answered before its label was seen.`;
  return [
    el("p.hint.period", period),
    legend(ACCURACIES, point),
    charts.view("Accuracy", Object.keys(ACCURACIES), { recalls }),
    recalls.length > 0 && el("p.hint.recalls", el("b", "▼"), " Rules from an earlier time came back"),
  ];
}

export function performancePanel(model) {
  const charts = new TimeCharts();
  return () => {
    const label = rareLabel(model.info);
    const blocks = label === undefined ? [] : model.read("/timeline", { query: { label: asText(label) } })?.blocks;
    const [title, content] =
      blocks?.length === 0
        ? ["How often is it right?", ofAccuracy(model, charts)]
        : ["What does it catch?", blocks && ofRareClass(label, blocks, charts, model.labels)];
    return card("performance", { title }, ofLiveModel(model), content);
  };
}
