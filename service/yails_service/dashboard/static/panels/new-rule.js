// Write an expert's rule.

import { el } from "../parts/dom.js";
import { card } from "../parts/layout.js";
import { READ_ONLY } from "../parts/review.js";
import { ruleEditor } from "../parts/rule-editor.js";
import { announce } from "../parts/undo.js";

const HEADING = {
  title: "Add your own rule",
  hint: "It decides whenever it fits, whichever version is answering, and learning never changes it.",
};

export function newRulePanel(model) {
  let goesFirst = false;
  const firstExpert = () => model.rules?.foreground.find(({ expert }) => expert);

  async function save(draft) {
    const body = { ...draft, before: goesFirst ? firstExpert()?.id : null };
    const { id, version } = await model.change("POST", "/rules", { body });
    goesFirst = false;
    announce("The rule is added.", () => model.change("DELETE", `/rules/${id}`, { query: { version } }));
  }

  const editor = ruleEditor(model, { verb: "Add the rule", save });
  return () => {
    const tick = el("input", { type: "checkbox", checked: goesFirst, oninput: () => (goesFirst = !goesFirst) });
    const order = firstExpert() && el("label.tick", tick, "Put it before the other experts’ rules");
    return card("new-rule", HEADING, model.mayWrite ? editor(order) : el("p.nothing", READ_ONLY));
  };
}
