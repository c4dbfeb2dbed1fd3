// A field for each of a model's features, in natural order: f1, f2, f10.

import { Fold, button } from "../parts/controls.js";
import { arrange, el } from "../parts/dom.js";
import { naturalOrder } from "../parts/format.js";
import { FEW_FEATURES, Field } from "./field.js";

export class Fields {
  all = [];
  added = []; // features that the reader named; a model lists only the commoner of thousands

  constructor() {
    this.finder = el("input.finder", {
      type: "search",
      placeholder: "Find a feature",
      ariaLabel: "Find a feature",
      hidden: true,
    });
    this.finder.oninput = (event) => {
      event.stopPropagation(); // the question is the same
      this.draw();
    };
    this.fold = new Fold(FEW_FEATURES, () => this.draw());
    this.adder = button("Add a field of that name", () => this.add(this.finder.value.trim()), "link");
    this.adder.hidden = true;
    this.grid = el("div.fields");
    this.node = el("div", this.finder, this.adder, this.grid, this.fold.node);
  }

  add(name) {
    this.added.push({ name, kind: "unlisted", categories: [] });
    this.update(this.info);
    this.all.find((field) => field.name === name).input.focus();
  }

  update(info) {
    this.info = info;
    const { features } = info;
    const before = new Map(this.all.map((field) => [field.name, field]));
    const unlisted = this.added.filter(({ name }) => !features.some((feature) => feature.name === name));
    const current = [...features, ...unlisted].map((feature) => {
      const field = before.get(feature.name);
      before.delete(feature.name);
      field?.update(feature, info);
      return field ?? new Field(feature, info);
    });
    const droppedButFilled = [...before.values()].filter((field) => !field.isBlank);
    this.all = [...current, ...droppedButFilled].sort((a, b) => naturalOrder(a.name, b.name));
    this.draw();
  }

  // A field that holds a value is always in sight, since it is part of the question.
  draw() {
    const sought = this.finder.value.trim().toLowerCase();
    const shown = new Set(
      this.fold.shown(this.all.filter((field) => field.name.toLowerCase().includes(sought))),
    );
    const isInUse = (field) => !field.isBlank || field.node.contains(document.activeElement);
    arrange(
      this.grid,
      this.all.filter((field) => shown.has(field) || isInUse(field)).map((field) => field.node),
    );
    this.finder.hidden =
      this.all.length > 0 && this.all.length <= FEW_FEATURES && !sought && !this.added.length;
    this.adder.hidden = !sought || this.all.some((field) => field.name === this.finder.value.trim());
  }

  // The question's features, or null after pointing at the fields that cannot be read.
  read() {
    for (const field of this.all) field.describe({ withProblem: true });
    const unreadable = this.all.find((field) => field.reading.problem);
    unreadable?.input.focus();
    return unreadable ? null : Object.fromEntries(this.all.map((field) => [field.name, field.reading.value]));
  }

  namesWhere(test) {
    return this.all.filter((field) => test(field.reading)).map((field) => field.name);
  }

  clear() {
    for (const field of this.all) field.clear();
    this.draw();
  }

  fillAtRandom() {
    for (const field of this.all) field.fillAtRandom();
    this.draw();
  }
}
