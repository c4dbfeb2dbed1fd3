// Write an expert's rule.

import { card, el } from "../parts/dom.js";
import { READ_ONLY } from "../parts/review.js";
import { ruleEditor } from "../parts/rule-editor.js";
import { writtenRuleFacts } from "../parts/rule-facts.js";

export function newRulePanel(model) {
  async function save(text) {
    const rule = await model.change("POST", "/rules", { body: { text } });
    return [el("p.done", "Added."), writtenRuleFacts(rule, model.labels)];
  }

  const heading = {
    title: "Add your own rule",
    hint: "It decides whenever it matches, and learning never changes it.",
  };
  const content = model.mayWrite
    ? ruleEditor(model, { verb: "Add the rule", save })
    : el("p.nothing", READ_ONLY);
  return { node: card("new-rule", heading, content) };
}
