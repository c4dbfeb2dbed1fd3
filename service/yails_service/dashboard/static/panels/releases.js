// The versions of the model, which of them answers, and one release in full.

import { Fold, action, button } from "../parts/controls.js";
import { confirmThen } from "../parts/dialog.js";
import { el } from "../parts/dom.js";
import { counted, dateAndTime, listed } from "../parts/format.js";
import { card } from "../parts/layout.js";
import { releaseCard } from "../parts/release.js";
import { signature } from "../parts/sentence.js";
import { announce } from "../parts/undo.js";
import { versionName, versionTitle } from "../parts/versions.js";

const HEADING = {
  title: "Which version answers?",
  hint: "A release is a scorecard that never changes. The live model goes on learning, whichever answers.",
};

// Without a release, it is the live model.
function confirmServing(model, release) {
  const [id, before] = [release?.id ?? null, model.info.serve];
  const serve = (version) => model.change("PATCH", "", { body: { serve: version } });
  const costs = release?.costs.map(({ label, cost }) => `${cost} for a missed ${model.labels.text(label)}`);
  const effect = [
    el(
      "p",
      `From now on ${versionName(id)} answers every question, in place of ${versionName(before)}. You can go back at any time.`,
    ),
    release &&
      el(
        "p",
        "Today’s experts’ rules and banned features still apply. ",
        costs.length
          ? ["It keeps its own costs: ", listed(costs, { most: 5 }), "."]
          : "It takes every mistake to cost the same.",
      ),
  ];
  confirmThen({ title: `Serve ${versionName(id)}?`, verb: `Serve ${versionName(id)}`, effect }, async () => {
    await serve(id);
    announce(`${versionTitle(id)} is answering, in place of ${versionName(before)}.`, () => serve(before));
  });
}

export function releasesPanel(model) {
  const [versionFold, ruleFold] = [new Fold(5), new Fold(30)];
  let chosen = null; // { id, newest }: a new release takes the place of the chosen one

  function row(release, name, ...about) {
    const id = release?.id ?? null;
    const serve = action("Serve…", () => confirmServing(model, release), { "aria-label": `Serve ${versionName(id)}…` });
    const state = id === model.info.serve ? el("span.badge.serving", "Answering") : model.mayWrite && serve;
    return el("li", { key: id }, el("div", name, about), state);
  }

  return () => {
    const releases = model.read("/releases")?.releases;
    if (!releases) return card("versions", HEADING);
    const newest = releases[0]?.id;
    const shown = releases.find(({ id }) => id === chosen?.id && newest === chosen.newest) ?? releases[0];
    const releaseRow = (release) => {
      const { id, time, rules } = release;
      const name = button(versionTitle(id), () => (chosen = { id, newest }), {
        look: "link name",
        "aria-pressed": release === shown,
      });
      return row(
        release,
        name,
        el("small", ` ${counted(rules.length, "rule")}, ${dateAndTime(time)}`),
        signature(release),
      );
    };
    const rows = [row(null, el("b", versionTitle(null))), versionFold.shown(releases).map(releaseRow)];
    return [
      card("versions", HEADING, el("ul.rows", rows), versionFold.view(releases.length)),
      shown && releaseCard(model, shown, releases[releases.indexOf(shown) + 1], ruleFold),
    ];
  };
}
