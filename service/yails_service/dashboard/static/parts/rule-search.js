// What the search box finds: whole conditions, a label after THEN, or else plain words.

import { written } from "./format.js";

const COMPARISON = /[<>=]|\bin\s*\{/;
const UNFINISHED = /[<>={,]$/;

const squeezed = (text) => text.toLowerCase().replace(/["\s]|\(or absent\)$/g, "");

function testOf(part) {
  if (!COMPARISON.test(part)) {
    const words = part.toLowerCase().split(/\s+/);
    return (rule) => words.every((word) => rule.text.toLowerCase().includes(word));
  }
  const wanted = squeezed(part);
  const fits = (text) => (UNFINISHED.test(wanted) ? text.startsWith(wanted) : text === wanted);
  return (rule) => rule.conditions.some(({ text }) => fits(squeezed(text)));
}

export function ruleFilter(search) {
  const [premises, label] = search.replace(/^\s*if\s/i, "").split(/(?:^|\s)then\s/i);
  const hasLabel = (rule) => !label?.trim() || squeezed(written(rule.label)) === squeezed(label);
  const tests = premises.split(/\sand\s/i).map(testOf);
  const asOneCondition = testOf(premises); // as in: dish = fish and chips
  return (rule) => hasLabel(rule) && (asOneCondition(rule) || tests.every((test) => test(rule)));
}
