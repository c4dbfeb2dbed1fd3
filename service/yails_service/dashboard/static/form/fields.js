// A field for each of a model's features, in natural order: f1, f2, f10.

import { Fold, bound, button } from "../parts/controls.js";
import { el, redraw } from "../parts/dom.js";
import { naturalOrder } from "../parts/format.js";
import { FEW_FEATURES, Field } from "./field.js";

// What an event brings: not what the profiles derive, but all that they read, even if no rule may test it.
function sentFeatures({ features, profiles, derived_features }) {
  if (!profiles) return features;
  const own = features.filter(({ name }) => !Object.hasOwn(derived_features, name));
  const read = [
    { name: profiles.time, kind: "numeric", unit: "moment" },
    ...profiles.entities.map((name) => ({ name, kind: "entity" })),
    ...(profiles.amounts ?? []).map((name) => ({ name, kind: "numeric" })),
  ];
  return [...own, ...read.filter(({ name }) => !own.some((feature) => feature.name === name))];
}

export class Fields {
  all = [];
  added = []; // features that the reader named; a model lists only the commoner of thousands
  sought = "";
  fold = new Fold(FEW_FEATURES);

  async add(name) {
    this.added.push({ name, kind: "unlisted", categories: [] });
    this.update(this.info);
    await redraw();
    this.all.find((field) => field.name === name).input.focus();
  }

  update(info) {
    this.info = info;
    const [features, { params }] = [sentFeatures(info), info];
    const before = new Map(this.all.map((field) => [field.name, field]));
    const unlisted = this.added.filter(({ name }) => !features.some((feature) => feature.name === name));
    const current = [...features, ...unlisted].map((feature) => {
      const field = before.get(feature.name);
      before.delete(feature.name);
      field?.update(feature, { features, params });
      return field ?? new Field(feature, { features, params });
    });
    const droppedButFilled = [...before.values()].filter((field) => !field.isBlank);
    this.all = [...current, ...droppedButFilled].sort((a, b) => naturalOrder(a.name, b.name));
  }

  // A field that holds a value is always in sight, since it is part of the question.
  view(info) {
    if (info !== this.info) this.update(info);
    const { all, fold } = this;
    const sought = this.sought.trim();
    const found = all.filter(({ name }) => name.toLowerCase().includes(sought.toLowerCase()));
    const shown = new Set(fold.shown(found));
    const hasFinder = !all.length || all.length > FEW_FEATURES || sought !== "" || this.added.length > 0;
    const finder = { type: "search", placeholder: "Find a feature", "aria-label": "Find a feature" };
    const mayAdd = sought !== "" && !all.some(({ name }) => name === sought);
    return [
      hasFinder && el("input.finder", { ...finder, ...bound(this, "sought") }),
      mayAdd && button("Add a field of that name", () => this.add(sought), { look: "link" }),
      el(
        "div.fields",
        all.filter((field) => shown.has(field) || field.isInUse).map((field) => field.view()),
      ),
      el("div", fold.view(found.length)),
    ];
  }

  // Text that differs whenever the reader has changed the question.
  get question() {
    const given = this.all.filter((field) => !field.isBlank || field.isAbsent !== field.startsAbsent);
    return JSON.stringify(given.map(({ name, text, isAbsent }) => [name, text, isAbsent]));
  }

  // The question's features, or null after pointing at the fields that cannot be read.
  read() {
    for (const field of this.all) field.wasAsked = true;
    const unreadable = this.all.find((field) => field.reading.problem);
    unreadable?.input.focus();
    return unreadable ? null : Object.fromEntries(this.all.map((field) => [field.name, field.reading.value]));
  }

  namesWhere(test) {
    return this.all.filter((field) => test(field.reading)).map((field) => field.name);
  }

  // [name, text] of each code that was read as a number, and that the model may know as text.
  get ambiguousCodes() {
    return this.all.filter((field) => field.reading.mayBeText).map(({ name, text }) => [name, text.trim()]);
  }

  clear() {
    for (const field of this.all) field.clear();
  }

  fillAtRandom() {
    for (const field of this.all) field.fillAtRandom();
  }
}
