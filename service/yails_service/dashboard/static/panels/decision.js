// Look up a past decision, as it was answered.

import { leader, odds, reasonList } from "../parts/answer.js";
import { Outcome, form, labelled } from "../parts/controls.js";
import { card, el } from "../parts/dom.js";
import { dateAndTime, naturalOrder, written } from "../parts/format.js";
import { segment } from "../service/api.js";

function truth({ status, true_label }, labels) {
  if (status === "labelled") return ["Its label came: ", labels.tag(true_label), "."];
  if (status === "defaulted") return ["No label came in time, so it counts as ", labels.tag(true_label), "."];
  return status === "waiting" ? "Its label has not come yet." : "No label came in time.";
}

function values(features) {
  const value = (given) => (given === null ? el("i", "unknown") : written(given));
  return el(
    "dl.pairs",
    Object.keys(features)
      .sort(naturalOrder)
      .map((name) => [el("dt", name), el("dd", value(features[name]))]),
  );
}

function account(decision, labels) {
  const { id, time, label, features, followers } = decision;
  const said = (answer) => (answer === null ? "nothing, having learned nothing" : labels.tag(answer));
  return [
    el("p.hint", `${written(id)}, on ${dateAndTime(time)}`),
    el("p.verdict", "It said ", said(label)),
    odds(decision, labels),
    el("p.truth", truth(decision, labels)),
    followers.map((follower) => el("p", `${follower.name} said `, said(follower.label), ".")),
    decision.reasons && reasonList(decision, labels),
    leader(decision),
    el("h3", "It was told"),
    features ? values(features) : el("p.hint", "The features and reasons of a decision need a read-write key."),
  ];
}

export function decisionPanel(model) {
  const id = el("input", { autocomplete: "off", autocapitalize: "off", spellcheck: false });
  const outcome = new Outcome();
  const lookUp = () =>
    outcome.of("Looking it up…", async () => {
      if (!id.value.trim()) return el("p.problem", "Give the id that the query was sent with.");
      return account(await model.call(`/decisions/${segment(id.value.trim())}`), model.labels);
    });
  const heading = {
    title: "Look up a decision",
    hint: "A query that was sent with an id is kept as it was answered.",
  };
  return {
    node: card(
      "decision",
      heading,
      form(lookUp, el("div.inline", labelled("Decision id", id), el("button", "Look up"))),
      outcome.node,
    ),
  };
}
