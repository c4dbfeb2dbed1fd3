// One feature's field: a value, or blank for unknown, or ticked as absent.

import { VERBATIM } from "../parts/controls.js";
import { el, newId } from "../parts/dom.js";
import { Unreadable, readerFor } from "./readers.js";

export const FEW_FEATURES = 12;

export class Field {
  id = newId();

  constructor(feature, info) {
    this.name = feature.name;
    this.update(feature, info);
    this.clear();
  }

  update(feature, { features, params }) {
    const reader = readerFor(feature, params);
    if (this.reader && reader.type !== this.reader.type && this.isInUse) return; // another input would lose the text
    this.reader = reader;
    this.isCount = feature.is_count;
    this.startsAbsent = (feature.is_count && features.length > FEW_FEATURES) || feature.kind === "unlisted";
  }

  get input() {
    return document.getElementById(this.id);
  }

  // A date that is half typed has no text.
  get isUnfinished() {
    return Boolean(this.input?.validity.badInput);
  }

  get isBlank() {
    return this.text.trim() === "" && !this.isUnfinished;
  }

  get hasFocus() {
    return document.activeElement.id === this.id;
  }

  get isInUse() {
    return !this.isBlank || this.hasFocus;
  }

  // { value, remark, mayBeText } or { problem }. The value is null if unknown, and undefined if absent.
  get reading() {
    if (this.isUnfinished) return { problem: "Finish the date, or clear it." };
    if (this.isBlank) return { value: this.isAbsent ? undefined : null };
    const text = this.text.trim();
    try {
      const value = this.reader.read(text);
      return { value, remark: this.reader.remark?.(value), mayBeText: this.reader.mayBeText?.(value) };
    } catch (error) {
      if (error instanceof Unreadable) return { problem: error.message };
      throw error;
    }
  }

  // A problem waits until the question is asked: half of "1e3" or "14:30" is no mistake yet.
  set(text, isAbsent = false) {
    Object.assign(this, { text, isAbsent, wasAsked: false });
  }

  // Rows of many counts leave out what they do not have.
  clear(isAbsent = this.startsAbsent) {
    if (this.isUnfinished) this.input.value = "";
    this.set("", isAbsent);
  }

  fillAtRandom() {
    this.clear();
    if (!this.startsAbsent) this.set(this.reader.example());
  }

  view() {
    const { id, name, reader, isAbsent } = this;
    const { problem, remark } = this.reading;
    const refusal = this.wasAsked && problem;
    // Only on demand, since a model may have hundreds of features with a thousand values each.
    const suggestions = this.hasFocus ? (reader.suggestions?.() ?? []) : [];
    const props = {
      id,
      ...VERBATIM,
      value: this.text,
      placeholder: isAbsent ? (this.isCount ? "absent, so 0" : "absent") : "unknown",
      "aria-invalid": Boolean(refusal),
      "aria-describedby": `${id}-note`,
      onfocus: () => {}, // like any handler, it redraws
      oninput: (event) => this.set(event.target.value),
    };
    const input =
      reader.type === "textarea"
        ? el("textarea", { rows: 2, ...props })
        : el("input", {
            key: reader.type,
            type: reader.type,
            step: "any",
            list: reader.suggestions && `${id}-list`,
            ...props,
          });
    const absent = {
      type: "checkbox",
      "aria-label": `${name} is absent`,
      checked: isAbsent,
      oninput: () => this.clear(!isAbsent),
    };
    const note = el(
      "small",
      { id: `${id}-note`, class: refusal ? "refused" : remark && "remark" },
      refusal || remark || reader.hint,
    );
    return el(
      "div.field",
      { key: name, class: reader.type !== "text" && "wide" },
      el("label.name", { for: id }, name),
      input,
      el("div.below", note, el("label.absent", el("input", absent), "absent")),
      el(
        "datalist",
        { id: `${id}-list` },
        suggestions.map((value) => el("option", { value })),
      ),
    );
  }
}
