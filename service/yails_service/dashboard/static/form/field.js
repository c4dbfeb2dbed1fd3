// One feature's field: a value, or blank for unknown, or ticked as absent.

import { el, fill, newId, refill } from "../parts/dom.js";
import { Unreadable, readerFor } from "./readers.js";

export const FEW_FEATURES = 12;

export class Field {
  constructor(feature, info) {
    this.name = feature.name;
    this.id = newId();
    this.note = el("small", { id: newId() });
    this.choices = el("datalist", { id: newId() });
    this.absent = el("input", { type: "checkbox", ariaLabel: `${feature.name} is absent` });
    this.absent.oninput = () => this.set("", this.absent.checked);
    this.node = el("div.field");
    this.update(feature, info);
    this.clear();
  }

  update(feature, { features, params }) {
    // What the user has entered, or is about to, keeps the meaning that it was shown to have.
    if (this.input && (!this.isBlank || this.input === document.activeElement)) return;
    this.isCount = feature.is_count;
    this.startsAbsent = (feature.is_count && features.length > FEW_FEATURES) || feature.kind === "unlisted";
    const typeBefore = this.reader?.type;
    this.reader = readerFor(feature, params);
    if (this.reader.type !== typeBefore) this.build();
    this.describe();
  }

  build() {
    const { type } = this.reader;
    this.input = type === "textarea" ? el("textarea", { rows: 2 }) : el("input", { type, step: "any" });
    Object.assign(this.input, { id: this.id, autocomplete: "off", autocapitalize: "off", spellcheck: false });
    this.input.setAttribute("aria-describedby", this.note.id);
    this.input.onfocus = () => this.suggest();
    this.input.oninput = () => {
      this.absent.checked = false;
      this.describe();
    };
    this.node.classList.toggle("wide", type !== "text");
    const name = el("label.name", { htmlFor: this.id }, this.name);
    fill(
      this.node,
      name,
      this.input,
      el("div.below", this.note, el("label.absent", this.absent, "absent")),
      this.choices,
    );
  }

  // Filled only on demand, since a model may have hundreds of features with a thousand values each.
  suggest() {
    if (!this.reader.suggestions) return;
    refill(
      this.choices,
      this.reader.suggestions().map((value) => el("option", { value })),
    );
    this.input.setAttribute("list", this.choices.id);
  }

  get text() {
    return this.input.value.trim();
  }

  get isBlank() {
    return this.text === "" && !this.input.validity.badInput;
  }

  // { value, remark } or { problem }. The value is null if unknown, and undefined if absent.
  get reading() {
    if (this.input.validity.badInput) return { problem: "Finish the date, or clear it." };
    if (this.isBlank) return { value: this.absent.checked ? undefined : null };
    try {
      const value = this.reader.read(this.text);
      return { value, remark: this.reader.remark?.(value, this.text) };
    } catch (error) {
      if (error instanceof Unreadable) return { problem: error.message };
      throw error;
    }
  }

  // A problem waits until the question is asked: half of "1e3" or "14:30" is no mistake yet.
  describe({ withProblem = false } = {}) {
    const { problem, remark } = this.reading;
    const shownProblem = withProblem && problem;
    this.input.ariaInvalid = Boolean(shownProblem);
    this.input.placeholder = this.absent.checked ? (this.isCount ? "absent, so 0" : "absent") : "unknown";
    this.note.className = shownProblem ? "refused" : remark ? "remark" : "";
    refill(this.note, shownProblem || remark || this.reader.hint);
  }

  set(text, isAbsent = false) {
    this.input.value = text;
    this.absent.checked = isAbsent;
    this.describe();
  }

  // Rows of many counts leave out what they do not have.
  clear() {
    this.set("", this.startsAbsent);
  }

  fillAtRandom() {
    if (this.startsAbsent) this.clear();
    else this.set(this.reader.example());
  }
}
