// The rules and features that the model may not use.

import { Outcome, button, form, labelled } from "../parts/controls.js";
import { confirmThen } from "../parts/dialog.js";
import { card, el, fill, refill } from "../parts/dom.js";
import { naturalOrder, same } from "../parts/format.js";
import { sentence } from "../parts/sentence.js";
import { segment } from "../service/api.js";

const featurePath = (name) => `/banned-features/${segment(name)}`;

function featureBanner(model) {
  const choice = el("select");
  const ban = () => {
    const name = choice.value;
    const effect =
      "From now on it affects no answer and is not stored. What the model has learned from it is lost. " +
      "Experts’ rules that test it sleep until it is allowed again.";
    if (choice.selectedIndex < 1) return choice.focus();
    confirmThen(model, { title: `Ban “${name}”?`, verb: "Ban the feature", effect }, () =>
      model.change("PUT", featurePath(name)),
    );
  };
  return {
    node: form(ban, el("div.inline", labelled("Feature to ban", choice), el("button", "Ban…"))),
    show(names) {
      const chosen = choice.value;
      refill(
        choice,
        el("option", { value: "" }, "Choose…"),
        names.sort(naturalOrder).map((name) => el("option", { value: name }, name)),
      );
      choice.value = names.includes(chosen) ? chosen : "";
    },
  };
}

export function bansPanel(model) {
  const list = el("ul.rows");
  const outcome = new Outcome();
  const banner = model.mayWrite ? featureBanner(model) : null;
  const load = model.latestOnly();
  let shown = null;

  function row(what, pathOfBan) {
    const lift = () => outcome.of("Working…", () => model.change("DELETE", pathOfBan()).then(() => null));
    return el("li", what, model.mayWrite && button("Allow", lift, "link"));
  }

  const ruleRow = (rule) => row(sentence(rule, model.labels), () => `/rules/${rule.id}/ban`);
  const featureRow = (name) =>
    row(el("div.sentence", el("span.word", "the feature "), el("span.condition", name)), () =>
      featurePath(name),
    );

  async function update({ features }) {
    const { banned_rules, banned_features } = await load("/rules", { query: { background: 0 } });
    banner?.show(features.map(({ name }) => name).filter((name) => !banned_features.includes(name)));
    const bans = [banned_features, banned_rules.map((rule) => rule.id)];
    if (same(bans, shown)) return;
    shown = bans;
    const rows = [...banned_features.map(featureRow), ...banned_rules.map(ruleRow)];
    fill(list, rows.length ? rows : el("li.nothing", "Nothing is banned."));
  }

  return { node: card("bans", { title: "What may it not use?" }, list, outcome.node, banner?.node), update };
}
