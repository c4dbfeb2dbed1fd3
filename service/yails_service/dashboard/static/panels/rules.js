// All of the model's rules, with a search.

import { Outcome, button } from "../parts/controls.js";
import { card, el, refill } from "../parts/dom.js";
import { clockTime, count, counted } from "../parts/format.js";
import { reviewRule } from "../parts/review.js";
import { ruleFilter } from "../parts/rule-search.js";
import { FIGURES, RuleTable, howToRead } from "../parts/rule-table.js";
import { LONG_PATIENCE_MS } from "../service/api.js";

const N_FOREGROUND = 30;
const N_BACKGROUND = 3;
const HINTS = {
  Foreground: "The few rules that say the most.",
  Background: "Spare rules that overlap. They add to the foreground’s answer, and sometimes change it.",
};

function tier(title, table, note) {
  const tally = el("span.tally");
  const heading = [el("h3", `${title} `, tally), el("p.hint", HINTS[title])];
  return {
    node: el(`section.${title.toLowerCase()}`, heading, note, table.node),
    show(rules, total, search) {
      const found = search ? rules.filter(ruleFilter(search)) : rules;
      const whenEmpty = search ? "No rule here matches the search." : "No rules here yet.";
      refill(tally, search && `${count(found.length)} of `, counted(total, "rule"));
      table.show(found, whenEmpty, search ? found.length : total);
    },
  };
}

export function rulesPanel(model) {
  const search = el("input.search", {
    type: "search",
    placeholder: "A word, or weather = rain",
    ariaLabel: "Search the rules",
  });
  const onReview = (rule) => reviewRule(model, rule, () => held && fetchAll());
  const figures = Object.values(FIGURES).filter((figure) => figure !== FIGURES.points);
  const spares = new RuleTable(model.labels, { nFirst: N_BACKGROUND, figures, onReview, onFold: draw });
  const fetching = new Outcome();
  const heldSince = el("span");
  const heldNote = el("p.hint.held", { hidden: true }, heldSince, button("Refresh", fetchAll, "link"));
  const note = el("p.hint.base");
  const foreground = tier("Foreground", new RuleTable(model.labels, { nFirst: N_FOREGROUND, onReview }), note);
  const background = tier("Background", spares, [heldNote, fetching.node]);
  const load = model.latestOnly();
  let latest = null; // with the first few of the background
  let held = null; // with all of it: too much to fetch, or to read, anew at each look

  const needsAll = () => spares.fold.isOpen || search.value.trim() !== "";

  // It can take seconds, so the page's looks do not wait for it.
  function fetchAll() {
    fetching.of("Fetching all of them…", async () => {
      held = await model.call("/rules", { patience: LONG_PATIENCE_MS });
      refill(heldSince, `Held still since ${clockTime()}, while the model has changed. `);
      draw();
    });
  }

  function draw() {
    if (!latest) return;
    if (!needsAll()) held = null;
    const source = needsAll() ? held : latest;
    foreground.show(latest.foreground, latest.foreground.length, search.value.trim());
    refill(note, howToRead(latest.base, model.labels));
    if (source) background.show(source.background, source.n_background, search.value.trim());
    else fetchAll();
    spares.node.ariaBusy = !source;
    heldNote.hidden = !held || held.seq >= latest.seq;
  }

  async function update({ seq }) {
    if (latest?.seq === seq) return;
    latest = await load("/rules", { query: { background: N_BACKGROUND } });
    draw();
  }

  search.oninput = draw;
  const heading = { title: "What does it believe?", tool: search };
  return { node: card("all-rules", heading, foreground.node, background.node), update };
}
