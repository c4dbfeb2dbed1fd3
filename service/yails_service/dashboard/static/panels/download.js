// Take the foreground away as a file.

import { Outcome, button, labelled } from "../parts/controls.js";
import { card, el } from "../parts/dom.js";
import { clockTime } from "../parts/format.js";

const DIALECTS = {
  postgres: "PostgreSQL",
  sqlite: "SQLite",
  spark: "Spark",
  duckdb: "DuckDB",
};
const KEPT_MS = 60_000; // a browser reads the file some time after the click

function saveFile(name, text) {
  const href = URL.createObjectURL(new Blob([text]));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}

export function downloadPanel(model) {
  const dialect = el(
    "select",
    Object.entries(DIALECTS).map(([value, name]) => el("option", { value }, name)),
  );
  const outcome = new Outcome();
  const download = (query) =>
    outcome.of("Freezing the rules…", async () => {
      const name = `${model.name}-rules.${query.format}`;
      saveFile(name, await model.callForText("/export", { query }));
      return el("p.done", `${name} holds the rules as of ${clockTime()}.`);
    });
  const sql = button("Download SQL", () => download({ format: "sql", dialect: dialect.value }));
  const json = button("Download JSON", () => download({ format: "json" }));
  const heading = {
    title: "Take the rules away",
    hint: "The foreground alone, to run without the service. Without the background, some answers differ from the model’s. The SQL is one expression that gives the label: use it as SELECT … AS label FROM your table.",
  };
  return {
    node: card(
      "download",
      heading,
      labelled("SQL dialect", dialect),
      el("div.buttons", sql, json),
      outcome.node,
    ),
  };
}
