// The live model and its releases.

import { el } from "./dom.js";

// Null is the live model.
export const versionName = (id) => (id == null ? "the live model" : `release ${id}`);

export const versionTitle = (id) => (id == null ? "The live model" : `Release ${id}`);

// For a card that is about the live model whichever version answers.
export function ofLiveModel({ name, info }) {
  if (info.serve === null) return null;
  const served = el("a", { href: `#${name}/releases` }, versionName(info.serve));
  return el("p.hint.caution", "This is the live model. Questions are answered by ", served, ".");
}
