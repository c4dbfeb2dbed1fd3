// One model's screen: what it is, and its panels in tabs.
//
// A panel is made for one model, and is a function that describes its card as it is now.

import { askPanel } from "../panels/ask.js";
import { bansPanel } from "../panels/bans.js";
import { challengerPanel } from "../panels/challenger.js";
import { checkpointsPanel } from "../panels/checkpoints.js";
import { classesPanel } from "../panels/classes.js";
import { costsPanel } from "../panels/costs.js";
import { decisionPanel } from "../panels/decision.js";
import { historyPanel } from "../panels/history.js";
import { importancesPanel } from "../panels/importances.js";
import { intro } from "../panels/intro.js";
import { newReleasePanel } from "../panels/new-release.js";
import { newRulePanel } from "../panels/new-rule.js";
import { performancePanel } from "../panels/performance.js";
import { queuePanel } from "../panels/queue.js";
import { releasesPanel } from "../panels/releases.js";
import { rulesPanel } from "../panels/rules.js";
import { scorecardPanel } from "../panels/scorecard.js";
import { trafficPanel } from "../panels/traffic.js";
import { el } from "../parts/dom.js";
import { firstSteps } from "../parts/first-steps.js";
import { Model } from "../service/model.js";
import { isPaused } from "../service/readings.js";

// A narrow window shows `top`, `side` and `rest` in that order; a wide one has `side` on the right.
const TABS = {
  Overview: { top: [performancePanel, trafficPanel], side: [askPanel], rest: [scorecardPanel] },
  Queue: { top: [queuePanel], side: [decisionPanel] },
  Rules: { top: [rulesPanel], side: [newRulePanel, bansPanel, importancesPanel] },
  Releases: { top: [releasesPanel], side: [newReleasePanel] },
  Scores: { top: [challengerPanel, classesPanel], side: [costsPanel] },
  History: { top: [historyPanel], side: [checkpointsPanel] },
};

function buildTab(title, model) {
  const areas = Object.entries(TABS[title]).map(([area, panels]) => [area, panels.map((make) => make(model))]);
  const describe = ([area, panels]) =>
    el(
      `div.${area}`,
      panels.map((panel) => panel()),
    );
  return { title, name: title.toLowerCase(), view: () => el("div.tab", { key: title }, areas.map(describe)) };
}

export class Board {
  constructor(info) {
    this.model = new Model(info);
    this.tabs = Object.keys(TABS).map((title) => buildTab(title, this.model));
  }

  view(info, about, wanted) {
    const { model, tabs } = this;
    model.update(info, about);
    const open = tabs.find(({ name }) => name === wanted) ?? tabs[0];
    // Describing a tab reads what it shows. So a pause holds all of them at one moment.
    if (isPaused) for (const tab of tabs) if (tab !== open) tab.view();
    const isNew = open === tabs[0] && !info.n_learned && !info.features.length;
    const link = (tab) =>
      el("a", { href: `#${model.name}/${tab.name}`, "aria-current": tab === open ? "page" : null }, tab.title);
    return el(
      "div.board",
      { key: model.name },
      intro(model),
      el("nav.tabs", { "aria-label": "Views of the model" }, tabs.map(link)),
      isNew ? el("section.card.narrow", firstSteps(model.name, about, { exists: true })) : open.view(),
    );
  }
}
