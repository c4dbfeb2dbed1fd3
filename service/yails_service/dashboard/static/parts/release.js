// One release: how it has done, what its rules stated and delivered, and how it differs from the last.

import { comparison } from "./class-figures.js";
import { action } from "./controls.js";
import { confirmThen } from "./dialog.js";
import { differencesView } from "./differences.js";
import { el } from "./dom.js";
import { downloadButton } from "./download.js";
import { count, counted, percent } from "./format.js";
import { card } from "./layout.js";
import { howToRead, pointsColumn, ruleTable } from "./rule-table.js";
import { signature } from "./sentence.js";
import { versionName, versionTitle } from "./versions.js";

const STANDARD_ERRORS = 3;
const FEWEST_EXAMPLES = 10;

// Whether the two shares are further apart than the size of their samples explains.
function isSignificant({ expert, stated, support, delivered, n_matched }) {
  if (expert || Math.min(support, n_matched) < FEWEST_EXAMPLES) return false;
  const pooled = (stated * support + delivered * n_matched) / (support + n_matched);
  const error = Math.sqrt(pooled * (1 - pooled) * (1 / support + 1 / n_matched));
  return Math.abs(delivered - stated) > STANDARD_ERRORS * error;
}

function delivery(rule) {
  const share = percent(rule.delivered);
  return isSignificant(rule) ? el("b.caution.significant", rule.delivered < rule.stated ? "▼ " : "▲ ", share) : share;
}

const COLUMNS = [
  { name: "Stated", meaning: "have its label", of: (rule) => percent(rule.expert ? null : rule.stated) },
  { name: "Delivered", meaning: "have its label", of: delivery },
  { name: "Fitted", meaning: "examples since", of: (rule) => count(rule.n_matched) },
];

function scores({ id, scored, metrics, live_metrics }, model) {
  const stopped = !scored && " It is no longer scored: only the served release and the newest ones are.";
  if (!metrics.lifetime.n) return el("p.nothing", "No label has come since it was made.", stopped);
  return [
    el("p.hint", "Both on the same examples, labelled since it was made. The better score is bold.", stopped),
    comparison([versionTitle(id), versionTitle(null)], [metrics.lifetime, live_metrics.lifetime], model),
  ];
}

function confirmDeletion(model, { id, rules }) {
  const effect = el(
    "p",
    `Its ${counted(rules.length, "rule")} and its figures are lost, and it can never be served again.`,
  );
  const question = { title: `Delete ${versionName(id)}?`, verb: "Delete the release", effect };
  confirmThen(question, () => model.change("DELETE", `/releases/${id}`));
}

export function releaseCard(model, release, previous, fold) {
  const { id, rules, base, served, redacted } = release;
  const { labels } = model;
  const remove = model.mayWrite && !served && action("Delete…", () => confirmDeletion(model, release));
  const changes =
    previous &&
    model.read(`/releases/${previous.id}`, {
      query: { to: id },
      every: Infinity,
      scope: [redacted, previous.redacted],
    });
  const shown = fold.shown(rules);
  return card(
    "release",
    { title: versionTitle(id), tool: el("div.tools", downloadButton(model, release), remove) },
    signature(release),
    redacted && el("p.hint.caution", "A forgotten value was taken out of it."),
    el("section.scores", el("h3", "Beside the live model"), scores(release, model)),
    el(
      "section",
      el("h3", "Stated against delivered"),
      howToRead(rules.length && rules.every(({ points }) => points === null) ? null : base, labels),
      ruleTable(shown, labels, { columns: [pointsColumn(shown, labels), ...COLUMNS], whenEmpty: "It has no rules." }),
      fold.view(rules.length),
      shown.some(isSignificant) && el("p.hint", "▼ and ▲ mark a gap that is too wide for chance."),
    ),
    changes &&
      el(
        "section",
        el("h3", `Changes since ${versionName(previous.id)}`),
        differencesView(changes.differences, labels),
      ),
  );
}
