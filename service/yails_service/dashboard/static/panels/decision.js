// Look up a past decision, as it was answered.

import { Case, fetchDecision } from "../parts/case.js";
import { Task, VERBATIM, bound, form, labelled } from "../parts/controls.js";
import { el } from "../parts/dom.js";
import { card } from "../parts/layout.js";

const HEADING = { title: "Look up a case", hint: "A question that was sent with an id is kept as it was answered." };

export function decisionPanel(model) {
  const state = { id: "" };
  const task = new Task();
  const lookUp = () =>
    task.run("Looking it up…", async () => {
      if (!state.id.trim()) throw new Error("Give the id that the question was sent with.");
      const found = new Case(model, await fetchDecision(model, state.id.trim()));
      return () => found.view();
    });
  return () => {
    const id = labelled("Case id", el("input", { ...VERBATIM, ...bound(state, "id") }));
    return card("decision", HEADING, form(lookUp, el("div.inline", id, el("button", "Look up"))), task.view());
  };
}
