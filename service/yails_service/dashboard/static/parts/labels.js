// A model's labels, each in its own colour.

import { el } from "./dom.js";
import { written } from "./format.js";

const N_COLOURS = 8;

export class Labels {
  update({ classes, declared_classes, metrics }) {
    this.positions = new Map(classes.map((label, position) => [JSON.stringify(label), position]));
    const learned = [...(declared_classes ?? []), ...metrics.lifetime.per_class.map(({ label }) => label)];
    this.learned = new Set(learned.map((label) => JSON.stringify(label)));
  }

  // Whether only experts' rules conclude it. It then has no chance or points to speak of.
  isOutcome(label) {
    return this.positions.has(JSON.stringify(label)) && !this.learned.has(JSON.stringify(label));
  }

  colour(label) {
    return `colour-${(this.positions.get(JSON.stringify(label)) ?? this.positions.size) % N_COLOURS}`;
  }

  // The text "1" is quoted where the number 1 is a label too.
  text(label) {
    return typeof label === "string" && this.positions.has(label) ? JSON.stringify(label) : written(label);
  }

  tag(label) {
    return el("span.label", { class: this.colour(label) }, this.text(label));
  }
}
