// The dialog in which one rule is read, and pinned, moved, edited, banned or removed.

import { Task, action } from "./controls.js";
import { closeDialogs, confirmThen, openDialog } from "./dialog.js";
import { el } from "./dom.js";
import { count, counted, percent, signed } from "./format.js";
import { ruleEditor } from "./rule-editor.js";
import { isCutShort, sentence, signature } from "./sentence.js";
import { announce } from "./undo.js";
import { versionTitle } from "./versions.js";

export const READ_ONLY = "Changes need a read-write key.";

function facts(rule, { info, labels }) {
  const tests = ([name]) => rule.conditions.some(({ feature }) => feature === name);
  const definitions = Object.entries(info.derived_features).filter(tests);
  const { points, support, consistency, n_matched, n_right } = rule;
  const fit = [
    `It fits ${counted(support, "example")}, and ${percent(consistency)} of them are `,
    labels.tag(rule.label),
    ".",
  ];
  const record = ` Since it was written, it has been right on ${count(n_right)} of ${counted(n_matched, "new example")}.`;
  return el(
    "div.rule-facts",
    sentence(rule, labels),
    signature(rule),
    definitions.map(([name, definition]) => el("p.hint", `${name}: ${definition}`)),
    el(
      "p",
      points != null && `It adds ${signed(points)} points. `,
      support ? fit : "It has fitted no example yet.",
      rule.expert && n_matched > 0 && record,
    ),
  );
}

const LOSSES = {
  Remove: ({ expert }) =>
    expert
      ? "An expert wrote this rule, so it will not come back. Its record is lost. The History keeps its wording."
      : "Its points and its record are lost. The model may learn it again.",
  Ban: ({ expert }) =>
    `${expert ? "An expert wrote this rule. " : ""}The learned rules that are near copies of it are lost, ` +
    "and none is learned until the ban is lifted. Lifting it puts this rule back.",
};

const stillServed = ({ info: { serve } }) =>
  serve !== null && el("p.caution", `${versionTitle(serve)} is answering, and keeps every rule that it was made with.`);

// The changes that can be made to one rule. The version makes the service refuse them if the rule
// has been reworded since it was read.
function changesOf(model, rule) {
  const change = (method, path, body) =>
    model.change(method, `/rules/${rule.id}${path}`, { query: { version: rule.version }, body });
  const done = (text, undo) => {
    closeDialogs();
    announce(text, undo);
  };

  // A pin keeps the version, so only a fresh look tells of a colleague's.
  async function isPinned() {
    const { foreground } = await model.call("/rules", { query: { background: 0 } });
    return foreground.some(({ id, pinned }) => id === rule.id && pinned);
  }

  async function drop(verb, method, path) {
    const wasPinned = await isPinned();
    const pin = `Someone has pinned it${rule.pinned ? "" : " since this page read it"}. The pin is lost too.`;
    const effect = [
      sentence(rule, model.labels),
      signature(rule),
      el("p", LOSSES[verb](rule)),
      wasPinned && el("p.caution", pin),
      stillServed(model),
    ];
    confirmThen({ title: `${verb} this rule?`, verb: `${verb} the rule`, effect }, async () => {
      if (!wasPinned && (await isPinned())) throw new Error("Someone has just pinned it, so it stays.");
      await change(method, path);
    });
  }

  return {
    remove: () => drop("Remove", "DELETE", ""),
    ban: () => drop("Ban", "POST", "/ban"),
    edit: (body) => change("PUT", "", body),
    async pin() {
      await change("POST", "/pin");
      done("The rule is pinned.", () => change("DELETE", "/pin"));
    },
    async unpin() {
      await change("DELETE", "/pin");
      done("The rule is no longer pinned.", () => change("POST", "/pin"));
    },
    async move(before, back) {
      await change("POST", "/move", { before });
      done("The rule has moved up.", () => change("POST", "/move", { before: back }));
    },
  };
}

// Each is [verb, what it does, work].
function offers(rule, { base, foreground }, changes) {
  const experts = foreground.filter(({ expert }) => expert).map(({ id }) => id);
  const place = experts.indexOf(rule.id);
  const moveUp = () => changes.move(experts[place - 1], experts[place + 1] ?? null);
  const mayPin = base && !rule.expert; // the paper's learner would make it an expert's, as an edit does
  return [
    mayPin && !rule.pinned && ["Pin", "Keep it in the scorecard as it is worded. No score moves.", changes.pin],
    rule.pinned && ["Unpin", "Let learning reword or demote it again.", changes.unpin],
    place > 0 && ["Move up", "Let it decide before the expert’s rule above it.", moveUp],
    ["Remove…", "Drop it.", changes.remove],
    ["Ban…", "Drop it, and keep it and its near copies from being learned.", changes.ban],
  ].filter(Boolean);
}

// `rules` is the reply in which the rule was listed.
export function reviewRule(model, rule, rules) {
  const title = rule.expert ? "An expert’s rule" : "A learned rule";
  if (!model.mayWrite) {
    return openDialog(title, () => [facts(rule, model), el("pre", rule.text), el("p.hint", READ_ONLY)]);
  }
  const [task, changes] = [new Task(), changesOf(model, rule)];
  const offer = ([verb, effect, work]) =>
    el(
      "li",
      action(verb, () => task.run("Working…", work)),
      el("span.hint", effect),
    );
  const actions = el("ul.actions", offers(rule, rules, changes).map(offer));
  const loss = [
    el("p", "It takes the place of this rule, whose ", rule.expert ? "record is" : "points and record are", " lost:"),
    sentence(rule, model.labels),
    el("p", "As an expert’s rule, it decides every case that it fits."),
    stillServed(model),
  ];
  const editor = ruleEditor(model, { rule, verb: "Save as an expert’s rule", loss, save: changes.edit });
  const isWhole = !rule.conditions.some(isCutShort);
  const describe = () => [
    facts(rule, model),
    actions,
    isWhole && el("details", el("summary", "Edit its wording"), editor()),
  ];
  openDialog(title, describe, { task });
}
