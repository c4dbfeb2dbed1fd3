// The foreground's changes, newest first, a page at a time.

import { Outcome, button } from "../parts/controls.js";
import { openDialog } from "../parts/dialog.js";
import { card, el, fill, refill } from "../parts/dom.js";
import { count, counted, dateAndTime, same } from "../parts/format.js";
import { RuleTable } from "../parts/rule-table.js";
import { sentence } from "../parts/sentence.js";

const PAGE = 12;
const KINDS = {
  promotion: "Promoted",
  demotion: "Demoted",
  addition: "Learned",
  removal: "Dropped",
  rewording: "Reworded",
  recall: "Old rules came back",
  sleep: "Put to sleep",
  wake: "Woken",
  add_rule: "Added by an expert",
  edit_rule: "Edited by an expert",
  move_rule: "Moved by an expert",
  pin_rule: "Pinned",
  unpin_rule: "Unpinned",
  remove_rule: "Removed by an expert",
  ban_rule: "Rule banned",
  allow_rule: "Rule allowed",
  ban_feature: "Feature banned",
  allow_feature: "Feature allowed",
  forget: "Value forgotten",
  create: "Model created",
  import: "Model imported",
  restore: "Checkpoint restored",
  configure: "Settings changed",
  release: "Release made",
  delete_release: "Release deleted",
};

function showForegroundAt(model, time, seq) {
  const outcome = new Outcome();
  openDialog(model, `The foreground on ${dateAndTime(time)}`, outcome.node);
  outcome.of("Looking it up…", async () => {
    const { foreground } = await model.call("/rules", { query: { at_seq: seq } });
    const table = new RuleTable(model.labels, { nFirst: Infinity, figures: [] });
    table.show(foreground, "It had no rules.");
    return table.node;
  });
}

function entry({ kind, seq, time, n_learned, rule, feature }, model) {
  const when = button(dateAndTime(time), () => showForegroundAt(model, time, seq), "link");
  when.title = "Show the foreground just after this change";
  const heading = el(
    "p",
    el(`b.change.${kind}`, KINDS[kind] ?? kind),
    " ",
    el("small", when, ` · after ${counted(n_learned, "example")}`),
  );
  return el(
    "li",
    heading,
    rule && sentence(rule, model.labels),
    feature != null && el("div.sentence", el("span.condition", feature)),
  );
}

export function historyPanel(model) {
  const options = Object.entries({ "": "All changes", ...KINDS }).map(([value, name]) =>
    el("option", { value }, name),
  );
  const kind = el("select", { ariaLabel: "Kind of change", onchange: () => turnTo([]) }, options);
  const [totals, list, place] = [el("p.totals"), el("ol.changes"), el("span.hint")];
  const newer = button("Newer", () => turnTo(cursors.slice(0, -1)));
  const older = button("Older", () => page?.next && turnTo([...cursors, page.next]));
  const load = model.latestOnly();
  let cursors = []; // one for each page turned
  let page = null;

  function turnTo(newCursors) {
    cursors = newCursors;
    page = null;
    model.refresh();
  }

  async function update({ metrics: { n_promotions, n_demotions } }) {
    const query = { limit: PAGE, kind: kind.value || null, before: cursors.at(-1) };
    const fetched = await load("/history", { query });
    refill(totals, `${counted(n_promotions, "promotion")} and ${counted(n_demotions, "demotion")} so far.`);
    if (same(fetched, page)) return;
    page = fetched;
    fill(
      list,
      page.changes.length
        ? page.changes.map((change) => entry(change, model))
        : el("li.nothing", "No such changes yet."),
    );
    fill(place, `Page ${count(cursors.length + 1)}`);
    newer.ariaDisabled = !cursors.length; // `disabled` would drop the keyboard's focus
    older.ariaDisabled = !page.next;
  }

  const hint =
    "A rule is promoted to the foreground when it improves it, and demoted when it no longer does.";
  const pager = el("div.buttons", newer, older, place);
  return {
    node: card("history", { title: "What has changed?", hint, tool: kind }, totals, pager, list),
    update,
  };
}
