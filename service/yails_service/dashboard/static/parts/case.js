// A stored decision: what was answered and why, what its label is, and giving it one.

import { segment } from "../service/api.js";
import { account, said } from "./answer.js";
import { Task, action, choice } from "./controls.js";
import { el } from "./dom.js";
import { dateAndTime, naturalOrder, same, written } from "./format.js";
import { versionName } from "./versions.js";

const MOST_BUTTONS = 5;

export const NEEDS_KEY = "A case’s reasons and features, and labelling it, need a read-write key.";

export const fetchDecision = (model, id) => model.call(`/decisions/${segment(id)}`);

// The labels that may be given. Until two are learned, an expert's may be the other one.
export function verdictsOf({ info: { classes, declared_classes, outcomes }, labels }) {
  const learned = classes.filter((label) => !labels.isOutcome(label));
  const all = declared_classes ?? (learned.length < 2 ? classes : learned);
  return all.filter((label) => !outcomes?.some((outcome) => same(outcome, label)));
}

function values(features) {
  const value = (given) => (given === null ? el("i", "unknown") : written(given));
  const pair = (name) => [el("dt", name), el("dd", value(features[name]))];
  return el("dl.pairs", Object.keys(features).sort(naturalOrder).map(pair));
}

export class Case {
  task = new Task();

  constructor(model, decision) {
    Object.assign(this, { model, decision });
  }

  get mayLabel() {
    return this.model.mayWrite && this.decision.status !== "expired";
  }

  // Only a label that the reader has seen is corrected, so that a colleague's is not replaced unseen.
  label(label) {
    const { id, true_label } = this.decision;
    if (!this.mayLabel || same(label, true_label)) return;
    return this.task.run(null, async () => {
      try {
        await this.model.change("POST", "/label", { body: { id, label, correct: true_label !== null } });
      } catch (error) {
        if (error.status !== 409 && error.status !== 404) throw error;
        this.decision = await fetchDecision(this.model, id);
        if (this.decision.status === "waiting") throw error;
        return () => el("p.caution", "It was no longer waiting, so your label was not taken.");
      }
      this.decision = { ...this.decision, status: "labelled", true_label: label, corrected_from: true_label };
    });
  }

  truth() {
    const { status, true_label, corrected_from } = this.decision;
    const tag = (label) => this.model.labels.tag(label);
    if (this.task.isBusy) return "Labelling…"; // in place, so that the cases below do not move
    if (status === "waiting") return "Waiting for its label.";
    if (status === "expired") return "No label came in time.";
    if (status === "defaulted") return ["No label came in time, so it counts as ", tag(true_label), "."];
    return ["Labelled ", tag(true_label), corrected_from !== null && [", corrected from ", tag(corrected_from)], "."];
  }

  // Past a few labels, the answer has its button, and any other is chosen first.
  buttons() {
    const { labels } = this.model;
    const all = verdictsOf(this.model);
    const give = (label) =>
      action(labels.text(label), () => this.label(label), {
        look: `verdict-button ${labels.colour(label)}`,
        "aria-pressed": same(label, this.decision.true_label),
      });
    if (all.length <= MOST_BUTTONS) return all.map(give);
    const chosen = this.chosen ?? all.find((label) => same(label, this.decision.label)) ?? all[0];
    const options = all.map((label) => [label, labels.text(label)]);
    return [choice(options, chosen, (label) => (this.chosen = label), { "aria-label": "Another label" }), give(chosen)];
  }

  // Its label, and the buttons that give or correct it.
  verdictView() {
    const verb = this.decision.status === "waiting" ? "Label it" : "Correct it";
    const buttons = this.mayLabel && el("div.buttons", { role: "group", "aria-label": verb }, this.buttons());
    return el("div.labelling", buttons, el("p.truth", this.truth()), this.task.view());
  }

  view() {
    const { decision, model } = this;
    const { id, time, release, rule, source, features, followers } = decision;
    return [
      el("p.hint", written(id), time && `, on ${dateAndTime(time)}`, `, by ${versionName(release)}`),
      el("p.verdict", "It said ", said(decision, model.labels)),
      account(decision, decision, model),
      rule && [
        el("h3", source === "expert" ? "This rule decided" : "The rule that added most"),
        el("p.code", rule.text),
      ],
      followers.map((follower) =>
        el("p", `${follower.name} said `, said(follower, model.labels, decision.target ?? decision.label)),
      ),
      features ? [el("h3", "It was told"), values(features)] : el("p.hint", NEEDS_KEY),
      this.verdictView(),
    ];
  }
}
