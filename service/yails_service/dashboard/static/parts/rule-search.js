// What the search box finds: conditions, a label after THEN, or else plain words.

import { written } from "./format.js";

const CONDITION = /^[^<>=!]+(!=|[<>=]|\sin\s*\{)/;
const UNFINISHED = /[<>={,]$/;
const LISTING = { "=": ["=", "in"], "!=": ["!=", "not in"] };

const unquoted = (text) => text.normalize().toLowerCase().replace(/["'“”]/g, "");
const squeezed = (text) => unquoted(text).replace(/\s|\(or absent\)$/g, "");

// The simple conditions that a list or a range is made of.
function partsOf({ feature, operator, values, lower, upper, includes_lower, includes_upper }) {
  const sign = Object.keys(LISTING).find((own) => LISTING[own].includes(operator));
  if (sign) return values.map((value) => `${feature}${sign}${value.literal ?? written(value)}`);
  if (operator !== "between") return [];
  return [`${feature}>${includes_lower ? "=" : ""}${lower}`, `${feature}<${includes_upper ? "=" : ""}${upper}`];
}

function testOf(part) {
  if (!CONDITION.test(part.trim())) {
    const words = unquoted(part).split(/\s+/);
    return (rule) => words.every((word) => unquoted(rule.text).includes(word));
  }
  const wanted = squeezed(part);
  const fits = (text) => (UNFINISHED.test(wanted) ? squeezed(text).startsWith(wanted) : squeezed(text) === wanted);
  return (rule) => rule.conditions.some((condition) => fits(condition.text) || partsOf(condition).some(fits));
}

export function ruleFilter(search) {
  const [premises, label] = search.replace(/^\s*if\s/i, "").split(/(?:^|\s)then\s(?:points for\s)?/i);
  const hasLabel = (rule) => !label?.trim() || squeezed(written(rule.label)) === squeezed(label);
  const tests = premises.split(/\sand\s/i).map(testOf);
  const asOneCondition = testOf(premises); // as in: dish = fish and chips
  return (rule) => hasLabel(rule) && (asOneCondition(rule) || tests.every((test) => test(rule)));
}
