// All of the live model's rules, with a search.

import { Fold, bound, button } from "../parts/controls.js";
import { el } from "../parts/dom.js";
import { downloadButton } from "../parts/download.js";
import { count, counted } from "../parts/format.js";
import { card } from "../parts/layout.js";
import { reviewRule } from "../parts/review.js";
import { ruleFilter } from "../parts/rule-search.js";
import { RECORD_COLUMNS, howToRead, ruleTable, scorecardTable } from "../parts/rule-table.js";
import { ofLiveModel } from "../parts/versions.js";
import { LONG_TIMEOUT_MS } from "../service/api.js";
import { isPaused } from "../service/readings.js";

const N_FOREGROUND = 30;
const N_BACKGROUND = 3;
const BACKGROUND = "Spare rules that overlap. They add to the scorecard’s answer, and sometimes change it.";

const backgroundTable = (rules, labels, options) => ruleTable(rules, labels, { columns: RECORD_COLUMNS, ...options });

export function rulesPanel(model) {
  const state = { search: "", nRefreshes: 0 };
  const folds = { foreground: new Fold(N_FOREGROUND), background: new Fold(N_BACKGROUND) };
  const readLatest = () => model.read("/rules", { query: { background: N_BACKGROUND } });
  const onReview = (rule) => reviewRule(model, rule, readLatest());

  function section(name, title, note, table, rules, total) {
    const [search, fold] = [state.search.trim(), folds[name]];
    const found = search ? rules.filter(ruleFilter(search)) : rules;
    const whenEmpty = search ? "No rule here matches the search." : "No rules here yet.";
    return el(
      `section.${name}`,
      el("h3", title, el("span.tally", search && `${count(found.length)} of `, counted(total, "rule"))),
      note,
      table(fold.shown(found), model.labels, { whenEmpty, onReview }),
      fold.view(search ? found.length : total),
    );
  }

  // All of it is too much to fetch, or to read, anew at each poll. A pause fetches it for a later search.
  function background(latest) {
    const needsAll = folds.background.isOpen || state.search.trim() !== "";
    const scope = `${model.nChanges} ${state.nRefreshes}`;
    const all = (needsAll || isPaused) && model.read("/rules", { every: Infinity, scope, timeout: LONG_TIMEOUT_MS });
    const isBehind = needsAll && all?.seq < latest.seq;
    const refresh = button("Refresh", () => state.nRefreshes++, { look: "link" });
    const notes = [
      el("p.hint", BACKGROUND),
      needsAll && !all && el("p.hint", "Fetching all of them…"),
      isBehind && el("p.hint.caution.held", "Held still while the model has changed. ", refresh),
    ];
    const source = (needsAll && all) || latest;
    return section("background", "Background", notes, backgroundTable, source.background, source.n_background);
  }

  return () => {
    const latest = readLatest();
    const search = { type: "search", placeholder: "A word, or weather = rain", "aria-label": "Search the rules" };
    const tool = el("div.tools", el("input.search", { ...search, ...bound(state, "search") }), downloadButton(model));
    const { base, foreground } = latest ?? {};
    const content = latest && [
      section("foreground", "Scorecard", howToRead(base, model.labels), scorecardTable, foreground, foreground.length),
      background(latest),
    ];
    return card("all-rules", { title: "What does it believe?", tool }, ofLiveModel(model), content);
  };
}
