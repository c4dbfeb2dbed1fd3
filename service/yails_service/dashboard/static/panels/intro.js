// What the model is, in two lines.

import { rareLabel } from "../parts/class-figures.js";
import { el } from "../parts/dom.js";
import { counted, listed, percent } from "../parts/format.js";

const MOST_LABELS = 5;

function purpose({ name, classes, features, n_learned }, labels) {
  if (!n_learned) return `“${name}” has not learned anything yet`;
  const tags = classes.slice(0, MOST_LABELS).map((label) => labels.tag(label));
  const choice =
    classes.length > MOST_LABELS ? `one of ${counted(classes.length, "label")}` : listed(tags, { last: "or" });
  return [`This model looks at ${counted(features.length, "feature")} and picks `, choice];
}

// An imported model learned examples that this service never scored.
function record(info) {
  const { n_learned } = info;
  const { n, accuracy } = info.metrics.lifetime;
  if (!n_learned) return null;
  const learned = `It has learned from ${counted(n_learned, "example")}`;
  if (!n) return `${learned} elsewhere. None has been scored here yet. `;
  if (rareLabel(info) !== undefined) return `${learned}. `;
  const scope = n === n_learned ? "them" : `the ${counted(n, "example")} scored here`;
  return `${learned}, and was right on ${percent(accuracy)} of ${scope}. `;
}

function rivals({ follows, followers }) {
  const link = (name) => el("a", { href: `#${name}/scores` }, name);
  return [
    follows && ["It is a challenger to ", link(follows), ". "],
    followers.length > 0 && ["It is challenged by ", listed(followers.map(link), { most: 3 }), "."],
  ];
}

export function intro({ name, info, about, labels }) {
  const story = about.demo.find((one) => one.name === name)?.story;
  return el(
    "section.intro",
    el("h1", purpose(info, labels)),
    el("p.record", record(info), rivals(info)),
    story && el("p.demo", el("span.badge", "Demo"), story),
  );
}
