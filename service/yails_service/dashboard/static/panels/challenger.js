// A champion beside the challengers that follow it.

import { comparison } from "../parts/class-figures.js";
import { el } from "../parts/dom.js";
import { listed } from "../parts/format.js";
import { card } from "../parts/layout.js";
import { read } from "../service/readings.js";

const MOST_CHALLENGERS = 4;
const NEARLY = 0.99;

const HEADING = {
  title: "Is the challenger better?",
  hint:
    "A challenger gets the same events and questions as its champion. They are read one after the other, " +
    "so their counts may differ a little. The better score is bold.",
};

// Why the models' scores may not be on the same examples, if there is a reason.
function mismatch(infos) {
  const replaced = infos.filter(({ replaced_at }) => replaced_at > 0).map(({ name }) => name);
  if (replaced.length) return [listed(replaced), " went back to a checkpoint or a file"];
  const counts = infos.map(({ metrics }) => metrics.lifetime.n);
  return Math.min(...counts) < NEARLY * Math.max(...counts) && "they were not scored from the same start";
}

export function challengerPanel(model) {
  return () => {
    const { name, follows, followers } = model.info;
    const names = follows ? [follows, name] : [name, ...followers.slice(0, MOST_CHALLENGERS)];
    const infos = names.map((own) => (own === name ? model.info : read(`models/${own}`)));
    if (names.length === 1 || infos.includes(undefined)) return null;
    const cause = mismatch(infos);
    const columns = names.map((own, at) => [el("a", { href: `#${own}/scores` }, own), at ? "challenger" : "champion"]);
    const scores = infos.map(({ metrics }) => (cause ? metrics.recent : metrics.lifetime));
    return card(
      "challenger",
      HEADING,
      cause &&
        el(
          "p.caution",
          "These may not be the same examples, since ",
          cause,
          ". Each column is on that model’s own latest.",
        ),
      comparison(columns, scores, { info: infos[0], labels: model.labels }),
    );
  };
}
