// Buttons and inputs, and what they say while they work.

import { wasCancelled } from "../service/api.js";
import { el, redraw } from "./dom.js";
import { count } from "./format.js";

const FOLD_STEP = 200;

export const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

// One that `isOff` stays within the keyboard's reach, since `disabled` would drop the focus.
export function button(text, onclick, { look = "plain", isOff = false, ...props } = {}) {
  const state = { "aria-disabled": isOff || null, onclick: !isOff && onclick };
  return el("button", { type: "button", class: look, ...state, ...props }, text);
}

// A button that changes something. The second half of a double click does nothing, since it may
// land on whatever has taken the place of the first.
export const action = (text, work, options) => button(text, (event) => event.detail > 1 || work(), options);

export const labelled = (text, control) => el("label.labelled", el("span", text), control);

// The props of an input whose text is `state[name]`.
export const bound = (state, name) => ({ value: state[name], oninput: (event) => (state[name] = event.target.value) });

// `options` are [value, text]. A value may be of any type.
export function choice(options, chosen, onChoose, props) {
  const spelled = options.map(([value]) => JSON.stringify(value));
  const oninput = (event) => onChoose(options[event.target.selectedIndex][0]);
  const option = ([, text], at) => el("option", { key: spelled[at], value: spelled[at] }, text);
  return el("select", { value: JSON.stringify(chosen), oninput, ...props }, options.map(option));
}

export function form(submit, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return el("form", { novalidate: true, onsubmit }, content);
}

// Something that the reader starts, and the place where its result or its failure is shown.
export class Task {
  isBusy = false;
  #shown = null;

  // `work` may return a function that describes its result. A second start while it runs does nothing.
  async run(doing, work) {
    if (this.isBusy) return;
    this.isBusy = true;
    this.#shown = () => doing && el("p.hint", doing);
    try {
      this.#shown = await work();
    } catch (error) {
      this.#shown = wasCancelled(error) ? null : () => el("p.problem", error.message);
    }
    this.isBusy = false;
    redraw();
  }

  view() {
    return el("div.outcome", { "aria-live": "polite" }, this.#shown?.());
  }
}

// Keeps a long list to its first items, with a button for more.
export class Fold {
  constructor(nFirst) {
    this.nFirst = this.nShown = nFirst;
  }

  get isOpen() {
    return this.nShown > this.nFirst;
  }

  shown(items) {
    return items.slice(0, this.nShown);
  }

  view(total) {
    const nLeft = total - this.nShown;
    const more = nLeft > FOLD_STEP ? `Show ${FOLD_STEP} more` : `Show all ${count(total)}`;
    const toggle = () => (this.nShown = nLeft > 0 ? this.nShown + FOLD_STEP : this.nFirst);
    const props = { look: "link", "aria-expanded": nLeft <= 0 };
    return total > this.nFirst && button(nLeft > 0 ? more : "Show fewer", toggle, props);
  }
}

// The way through a list that the service gives a page at a time.
export class Pager {
  cursors = []; // one for each page turned

  get before() {
    return this.cursors.at(-1);
  }

  // `next` is the present page's.
  view([back, on], next, ...more) {
    return el(
      "div.buttons",
      button(back, () => this.cursors.pop(), { isOff: !this.cursors.length }),
      button(on, () => this.cursors.push(next), { isOff: !next }),
      el("span.hint", `Page ${count(this.cursors.length + 1)}`, more),
    );
  }
}
