// One model's screen: what it is, and its panels in four tabs.
//
// A panel is { node, update(info) }. It is built when its tab is first opened, and updated on
// each look at the service while that tab is open.

import { askPanel } from "../panels/ask.js";
import { bansPanel } from "../panels/bans.js";
import { challengerPanel } from "../panels/challenger.js";
import { checkpointsPanel } from "../panels/checkpoints.js";
import { classesPanel } from "../panels/classes.js";
import { costsPanel } from "../panels/costs.js";
import { decisionPanel } from "../panels/decision.js";
import { distilledPanel } from "../panels/distilled.js";
import { downloadPanel } from "../panels/download.js";
import { foregroundPanel } from "../panels/foreground.js";
import { historyPanel } from "../panels/history.js";
import { importancesPanel } from "../panels/importances.js";
import { introPanel } from "../panels/intro.js";
import { newRulePanel } from "../panels/new-rule.js";
import { rulesPanel } from "../panels/rules.js";
import { scoresPanel } from "../panels/scores.js";
import { arrange, el } from "../parts/dom.js";
import { firstSteps } from "../parts/first-steps.js";

// A narrow window shows `top`, `side` and `rest` in that order; a wide one has `side` on the right.
const TABS = {
  overview: {
    title: "Overview",
    top: [scoresPanel],
    side: [askPanel],
    rest: [foregroundPanel, importancesPanel],
  },
  rules: {
    title: "Rules",
    top: [rulesPanel],
    side: [newRulePanel, bansPanel, downloadPanel],
    rest: [distilledPanel],
  },
  scores: { title: "Scores", top: [challengerPanel, classesPanel], side: [costsPanel], rest: [] },
  history: { title: "History", top: [historyPanel], side: [decisionPanel, checkpointsPanel], rest: [] },
};

function buildTab(layout, model) {
  const panels = [];
  const area = (name) => {
    const built = layout[name].map((build) => build(model));
    panels.push(...built);
    return el(
      `div.${name}`,
      built.map((panel) => panel.node),
    );
  };
  return {
    node: el("div.tab", ["top", "side", "rest"].map(area)),
    update: (info) => Promise.all(panels.map((panel) => panel.update?.(info))),
  };
}

export function boardScreen(model) {
  const intro = introPanel(model);
  const links = Object.entries(TABS).map(([name, { title }]) => [
    name,
    el("a", { href: `#${model.name}/${name}` }, title),
  ]);
  const welcome = { node: el("section.card.narrow", firstSteps(model.name, model.about, { exists: true })) };
  const body = el("div");
  const built = {};
  let current = null;

  function open(wanted) {
    const name = Object.hasOwn(TABS, wanted) ? wanted : "overview";
    for (const [own, link] of links) link.ariaCurrent = own === name ? "page" : null;
    const isNew = name === "overview" && !model.info.n_learned && !model.info.features.length;
    const tab = isNew ? welcome : (built[name] ??= buildTab(TABS[name], model));
    if (tab !== current) tab.node.ariaBusy = true; // it is empty or old until its next update
    current = tab;
    arrange(body, [tab.node]);
    return tab;
  }

  async function update(info, wanted) {
    model.update(info);
    intro.update(info);
    const tab = open(wanted);
    await tab.update?.(info);
    tab.node.ariaBusy = false;
    tab.seenAt = Date.now();
  }

  const tabs = el(
    "nav.tabs",
    { ariaLabel: "Views of the model" },
    links.map(([, link]) => link),
  );
  return { node: el("div.board", intro.node, tabs, body), open, update, seenAt: () => current?.seenAt };
}
