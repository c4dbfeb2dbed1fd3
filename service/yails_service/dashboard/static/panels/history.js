// The scorecard's changes and what people did, newest first, a page at a time.

import { Pager, Task, button, choice } from "../parts/controls.js";
import { openDialog } from "../parts/dialog.js";
import { el } from "../parts/dom.js";
import { counted, dateAndTime } from "../parts/format.js";
import { card } from "../parts/layout.js";
import { ruleTable } from "../parts/rule-table.js";
import { sentence, signature } from "../parts/sentence.js";
import { versionName, versionTitle } from "../parts/versions.js";
import { isPaused } from "../service/readings.js";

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

const OPTIONS = [[null, "All changes"], ...Object.entries(KINDS)];

function showScorecardAfter(model, { time, seq }) {
  const task = new Task();
  openDialog(`The scorecard on ${dateAndTime(time)}`, () => task.view());
  task.run("Looking it up…", async () => {
    const { foreground } = await model.call("/rules", { query: { at_seq: seq } });
    return () => ruleTable(foreground, model.labels, { columns: [], whenEmpty: "It had no rules." });
  });
}

function spelled(value) {
  if (value == null) return "none";
  if (value.constructor !== Object) return JSON.stringify(value);
  return (
    Object.entries(value)
      .map(([name, own]) => `${name} ${spelled(own)}`)
      .join(", ") || "none"
  );
}

// Each setting's old and new value. What an earlier format stored has only the new.
function settings({ before, detail }) {
  const flat = ({ params, ...options }) => ({ ...options, ...params });
  const [old, now] = [flat(before ?? {}), flat(detail)];
  const line = (name) => {
    const [title, spell] = name === "serve" ? ["Answering", versionName] : [name, spelled];
    return el("p.setting", `${title}: `, name in old && `${spell(old[name])} → `, spell(now[name]));
  };
  return Object.keys(now).map(line);
}

function subject(change, labels) {
  const { kind, rule, feature, detail, before } = change;
  if (kind === "configure") return settings(change);
  return [
    rule && [sentence(rule, labels), signature(rule)],
    kind === "edit_rule" && before && el("div.was", el("span.word", "It was "), sentence(before, labels)),
    feature != null && el("div.sentence", el("span.condition", feature)),
    detail?.release && [el("p.setting", versionTitle(detail.release)), signature(detail)],
  ];
}

function entry(change, model) {
  const { kind, seq, time, n_learned, rule } = change;
  const props = { look: "link", title: "Show the scorecard just after this change" };
  const when = button(dateAndTime(time), () => showScorecardAfter(model, change), props);
  return el(
    "li",
    { key: `${seq} ${kind} ${rule?.id}` },
    el(
      "p",
      el("b.change", { class: kind }, KINDS[kind] ?? kind),
      el("small", when, ` · after ${counted(n_learned, "example")}`),
    ),
    subject(change, model.labels),
  );
}

export function historyPanel(model) {
  let [kind, pager] = [null, new Pager()];
  let end = null; // where a kind that was chosen during a pause ends

  function choose(chosen) {
    [kind, pager, end] = [chosen, new Pager(), chosen && model.info.seq + 1];
  }

  return () => {
    if (!isPaused) end = null;
    const isHeld = Boolean(document.activeElement.closest(".changes, dialog")); // or the focus would scroll off the page
    const page = model.read("/history", {
      query: { limit: PAGE, kind, before: pager.before ?? end },
      every: isHeld ? Infinity : 1,
    });
    const { n_promotions, n_demotions } = model.info.metrics;
    const heading = {
      title: "What has changed?",
      hint: "A rule is promoted to the scorecard when it improves it, and demoted when it no longer does.",
      tool: choice(OPTIONS, kind, choose, { "aria-label": "Kind of change" }),
    };
    const none = el("li.nothing", "No such changes yet.");
    return card(
      "history",
      heading,
      el("p.totals", `${counted(n_promotions, "promotion")} and ${counted(n_demotions, "demotion")} so far.`),
      pager.view(["Newer", "Older"], page?.next, isHeld && ", held still"),
      el("ol.changes", page && (page.changes.length ? page.changes.map((change) => entry(change, model)) : none)),
    );
  };
}
