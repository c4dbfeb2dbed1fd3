// What the model is, in two lines.

import { el, refill } from "../parts/dom.js";
import { counted, listed, percent } from "../parts/format.js";

const MOST_LABELS = 5;

function purpose({ name, classes, features, n_learned }, labels) {
  if (!n_learned) return `“${name}” has not learned anything yet`;
  const tags = classes.map((label) => labels.tag(label));
  const choice =
    classes.length > MOST_LABELS
      ? `one of ${counted(classes.length, "label")}`
      : listed(tags, { last: "or" });
  return [`This model looks at ${counted(features.length, "feature")} and picks `, choice];
}

// An imported model learned examples that this service never scored.
function record({ n_learned, metrics: { lifetime } }) {
  if (!n_learned) return null;
  const learned = `It has learned from ${counted(n_learned, "example")}`;
  if (!lifetime.n) return `${learned} elsewhere. None has been scored here yet. `;
  const scope = lifetime.n === n_learned ? "them" : `the ${counted(lifetime.n, "example")} scored here`;
  return `${learned}, and was right on ${percent(lifetime.accuracy)} of ${scope}. `;
}

function rivals({ follows, followers }) {
  const link = (name) => el("a", { href: `#${name}/scores` }, name);
  return [
    follows && ["It is a challenger to ", link(follows), ". "],
    followers.length > 0 && ["It is challenged by ", listed(followers.map(link), { most: 3 }), "."],
  ];
}

export function introPanel(model) {
  const [title, facts] = [el("h1"), el("p.record")];
  const story = model.about.demo.find(({ name }) => name === model.name)?.story;
  return {
    node: el("section.intro", title, facts, story && el("p.demo", el("span.badge", "Demo"), " ", story)),
    update(info) {
      refill(title, purpose(info, model.labels));
      refill(facts, record(info), rivals(info));
    },
  };
}
