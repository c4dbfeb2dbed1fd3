// How often the model is right, and how it does on the classes that accuracy cannot see.

import { AccuracyChart } from "../parts/accuracy-chart.js";
import { rareClasses } from "../parts/class-figures.js";
import { bigFigure, card, el, refill } from "../parts/dom.js";
import { counted, decimal, percent } from "../parts/format.js";

const SERIES = {
  accuracy: "This model",
  majority_accuracy: "Guessing the commonest label",
  last_label_accuracy: "Repeating the last label",
  foreground_share: "Answered by the foreground alone",
};
const MOST_RARE = 2;
const MOST_RECALLS = 50;

function rareClass({ label, n, recall, precision, roc_auc, pr_auc }, total, labels) {
  return el(
    "div.rare",
    el(
      "p",
      labels.tag(label),
      ` is only ${percent(n / total)} of the ${counted(total, "example")} scored, so accuracy says little about it.`,
    ),
    el(
      "dl.big",
      bigFigure("Caught (recall)", percent(recall)),
      bigFigure("Flags that are right (precision)", percent(precision)),
      bigFigure("ROC-AUC", decimal(roc_auc)),
      bigFigure("PR-AUC", decimal(pr_auc)),
    ),
  );
}

export function scoresPanel(model) {
  const [rare, period, legend] = [el("div"), el("p.hint.period"), el("dl.big.legend")];
  const keyToMarks = el(
    "p.hint.recalls",
    { hidden: true },
    el("b", "▼"),
    " Rules from an earlier time came back",
  );
  const history = model.latestOnly();
  const chart = new AccuracyChart((point) => {
    const { recent, lifetime } = model.info.metrics;
    refill(
      legend,
      Object.entries(SERIES).map(([name, title]) => bigFigure(title, percent(point?.[name]), name)),
    );
    if (!point) refill(period, "Scores start with the next example.");
    else if (point.n < lifetime.n) refill(period, `As it stood after ${counted(point.n, "example")}.`);
    else
      refill(
        period,
        `On the latest ${counted(recent.n, "example")}, each answered before its label was seen.`,
      );
  });

  async function update({ metrics }) {
    const { changes } = await history("/history", { query: { kind: "recall", limit: MOST_RECALLS } });
    const { recent, lifetime } = metrics;
    const points = [...metrics.history.filter(({ n }) => n < lifetime.n), { ...recent, n: lifetime.n }];
    chart.show(
      lifetime.n ? points : [],
      changes.map((change) => change.n_scored),
    );
    keyToMarks.hidden = !chart.recalls.length;
    const rarest = rareClasses(lifetime);
    refill(
      rare,
      rarest.slice(0, MOST_RARE).map((one) => rareClass(one, lifetime.n, model.labels)),
    );
  }

  return {
    node: card("scores", { title: "How often is it right?" }, rare, period, legend, chart.node, keyToMarks),
    update,
  };
}
