// The rules and features that the model may not use.

import { Task, action, choice, labelled } from "../parts/controls.js";
import { confirmThen } from "../parts/dialog.js";
import { el } from "../parts/dom.js";
import { counted, naturalOrder } from "../parts/format.js";
import { card } from "../parts/layout.js";
import { sentence } from "../parts/sentence.js";
import { announce } from "../parts/undo.js";
import { segment } from "../service/api.js";

const featurePath = (name) => `/banned-features/${segment(name)}`;

const testing = (name, rules) => rules.filter(({ conditions }) => conditions.some(({ feature }) => feature === name));

function confirmBan(model, name, { foreground }) {
  const rules = testing(name, foreground);
  const [nExperts, nPinned] = ["expert", "pinned"].map((kind) => rules.filter((rule) => rule[kind]).length);
  const effect = [
    el("p", "From now on it affects no answer and is not stored."),
    el(
      "p",
      `All that the model has learned from it is lost, including ${counted(rules.length - nExperts, "rule")} of the scorecard`,
      nPinned > 0 && ` (${nPinned} pinned)`,
      ". If it is allowed again, it is learned anew.",
    ),
    nExperts > 0 && el("p", `${counted(nExperts, "expert’s rule", "experts’ rules")} will sleep until then.`),
  ];
  confirmThen({ title: `Ban “${name}”?`, verb: "Ban the feature", effect }, () =>
    model.change("PUT", featurePath(name)),
  );
}

export function bansPanel(model) {
  const task = new Task();
  let chosen = null;

  function row(key, what, lift) {
    const allow = action("Allow", () => task.run("Working…", lift), { look: "link" });
    return el("li", { key }, el("div", what), model.mayWrite && allow);
  }

  function ruleRow(rule) {
    const path = `/rules/${rule.id}/ban`;
    return row(`rule ${rule.id}`, sentence(rule, model.labels), async () => {
      await model.change("DELETE", path);
      announce("The rule is allowed again.", () => model.change("POST", path));
    });
  }

  function featureRow(name, { asleep_rules }) {
    const sleeping = testing(name, asleep_rules).map((rule) =>
      el("div.asleep", el("span.badge", "Asleep"), sentence(rule, model.labels)),
    );
    const what = [el("div.sentence", el("span.word", "the feature "), el("span.condition", name)), sleeping];
    return row(`feature ${name}`, what, async () => {
      await model.change("DELETE", featurePath(name));
      announce(`“${name}” is allowed again.`);
    });
  }

  function banner(rules) {
    const names = model.info.features.map(({ name }) => name).filter((name) => !rules.banned_features.includes(name));
    if (!names.includes(chosen)) chosen = null;
    const options = [[null, "Choose…"], ...names.sort(naturalOrder).map((name) => [name, name])];
    return el(
      "div.inline",
      labelled(
        "Feature to ban",
        choice(options, chosen, (name) => (chosen = name)),
      ),
      action("Ban…", () => confirmBan(model, chosen, rules), { isOff: chosen === null }),
    );
  }

  return () => {
    const { rules } = model;
    const rows = rules && [
      ...rules.banned_features.map((name) => featureRow(name, rules)),
      ...rules.banned_rules.map(ruleRow),
    ];
    const list = rows && el("ul.rows", rows.length ? rows : el("li.nothing", "Nothing is banned."));
    return card("bans", { title: "What may it not use?" }, list, task.view(), rules && model.mayWrite && banner(rules));
  };
}
