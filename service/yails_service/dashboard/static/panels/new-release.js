// What has changed since the last release, and making the next.

import { Task, action, bound, labelled } from "../parts/controls.js";
import { differencesView } from "../parts/differences.js";
import { el } from "../parts/dom.js";
import { card } from "../parts/layout.js";
import { READ_ONLY } from "../parts/review.js";
import { announce } from "../parts/undo.js";
import { versionName, versionTitle } from "../parts/versions.js";
import { LONG_TIMEOUT_MS } from "../service/api.js";

const HEADING = {
  title: "The next release",
  hint: "It freezes today’s scorecard, with the experts’ rules and the costs. It answers nothing until you serve it.",
};

export function newReleasePanel(model) {
  const draft = { note: "", author: "", size: "" };
  const task = new Task();

  async function make() {
    const [note, author, size] = [draft.note, draft.author, draft.size].map((text) => text.trim() || null);
    if (size && !/^[1-9]\d*$/.test(size)) throw new Error("Give the most rules as a whole number, or leave it blank.");
    const body = { note, author, max_rules: size && Number(size) };
    const { id } = await model.change("POST", "/releases", { body, timeout: LONG_TIMEOUT_MS });
    draft.note = "";
    announce(`${versionTitle(id)} is made, and not yet served.`, () => model.change("DELETE", `/releases/${id}`));
  }

  const maker = () => [
    labelled("Note", el("input", bound(draft, "note"))),
    el(
      "div.pair",
      labelled("Author", el("input", bound(draft, "author"))),
      labelled("Most rules", el("input", { inputmode: "numeric", placeholder: "as it is", ...bound(draft, "size") })),
    ),
    draft.size.trim() &&
      el("p.hint", "With a number, the scorecard is fitted anew, so its rules may differ from today’s."),
    el(
      "div.buttons",
      action("Make a release", () => task.run("Making it…", make), { look: "primary" }),
    ),
    task.view(),
  ];

  return () => {
    const last = model.read("/releases")?.releases[0];
    const since = last && model.read(`/releases/${last.id}`);
    return card(
      "new-release",
      HEADING,
      model.mayWrite ? maker() : el("p.nothing", READ_ONLY),
      since &&
        el(
          "section",
          el("h3", `Today’s scorecard, since ${versionName(last.id)}`),
          differencesView(since.differences, model.labels),
        ),
    );
  };
}
