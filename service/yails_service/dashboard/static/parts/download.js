// Take the live scorecard or a release away as a file.

import { rareLabel } from "./class-figures.js";
import { Task, VERBATIM, action, bound, button, choice, labelled } from "./controls.js";
import { openDialog } from "./dialog.js";
import { el } from "./dom.js";
import { asText, clockTime } from "./format.js";

const DIALECTS = Object.entries({ postgres: "PostgreSQL", sqlite: "SQLite", spark: "Spark", duckdb: "DuckDB" });
const TABLE = /^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$/;
const KEPT_MS = 60_000; // a browser reads the file some time after the click

const OF_SCORECARD =
  "The scorecard alone, as it is now. The live model also has its background, so some of its answers differ. " +
  "To run exactly what answers, serve a release and download that.";
const OF_RELEASE = "The release as it was made, with its costs. It lacks the experts’ rules and bans that came later.";
const OF_SQL = "The SQL is a query that gives each row of your table its yails_label and its yails_probability.";

function saveFile(name, text) {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}

function openDownload(model, release) {
  const classes = release ? release.base.map(({ label }) => label) : model.info.classes;
  const state = { dialect: "postgres", table: "events", label: rareLabel(model.info) ?? classes.at(-1) };
  const task = new Task();

  async function save(query) {
    const name = `${model.name}-${release ? `release-${release.id}` : "rules"}.${query.format}`;
    saveFile(name, await model.callForText("/export", { query: { ...query, release: release?.id } }));
    const done = `Saved as ${name}, at ${clockTime()}.`;
    return () => el("p.done", done);
  }

  function saveQuery() {
    const [table, { dialect, label }] = [state.table.trim(), state];
    if (!TABLE.test(table)) throw new Error("Name the table with letters, digits and _, as in shop.payments.");
    return save({ format: "sql", dialect, table, probability_of: asText(label) });
  }

  const start = (work) => () => task.run("Writing the file…", work);
  const labels = classes.map((label) => [label, model.labels.text(label)]);
  openDialog(release ? `Download release ${release.id}` : "Download the scorecard", () => [
    el("p", release ? OF_RELEASE : OF_SCORECARD),
    el("p.hint", OF_SQL),
    el(
      "div.pair",
      labelled(
        "SQL dialect",
        choice(DIALECTS, state.dialect, (chosen) => (state.dialect = chosen)),
      ),
      labelled("Table", el("input", { ...VERBATIM, ...bound(state, "table") })),
      labelled(
        "Probability of",
        choice(labels, state.label, (chosen) => (state.label = chosen)),
      ),
    ),
    el(
      "div.buttons",
      action("Download SQL", start(saveQuery)),
      action(
        "Download JSON",
        start(() => save({ format: "json" })),
      ),
    ),
    task.view(),
  ]);
}

// Without a release, it is the live scorecard.
export const downloadButton = (model, release) => button("Download…", () => openDownload(model, release));
