// Buttons, and what they say while they work.

import { wasCancelled } from "../service/api.js";
import { el, fill } from "./dom.js";
import { count } from "./format.js";

export const button = (text, onclick, look = "plain") =>
  el(`button.${look}`, { type: "button", onclick }, text);

export const labelled = (text, control) => el("label.labelled", el("span", text), control);

export function form(onsubmit, ...content) {
  const node = el("form", { noValidate: true }, content);
  node.onsubmit = (event) => {
    event.preventDefault();
    onsubmit();
  };
  return node;
}

// The place where an action's result, or its failure, is shown.
export class Outcome {
  node = el("div.outcome", { ariaLive: "polite" });
  isBusy = false;

  // `work` returns what to show. A second press while it runs does nothing.
  async of(doing, work) {
    if (this.isBusy) return;
    this.isBusy = true;
    fill(this.node, el("p.hint", doing));
    try {
      fill(this.node, await work());
    } catch (error) {
      if (!wasCancelled(error)) fill(this.node, el("p.problem", error.message));
    } finally {
      this.isBusy = false;
    }
  }

  clear() {
    fill(this.node);
  }
}

// Keeps a long list to its first items, with a button for the rest.
export class Fold {
  isOpen = false;

  constructor(nFirst, redraw) {
    this.nFirst = nFirst;
    const toggle = () => {
      this.isOpen = !this.isOpen;
      redraw();
    };
    this.node = button("", toggle, "link");
    this.node.hidden = true;
  }

  shown(items, total = items.length) {
    this.node.hidden = total <= this.nFirst;
    this.node.ariaExpanded = this.isOpen;
    this.node.textContent = this.isOpen ? "Show fewer" : `Show all ${count(total)}`;
    return this.isOpen ? items : items.slice(0, this.nFirst);
  }
}
