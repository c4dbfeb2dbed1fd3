// How typed text becomes a feature's value, for each kind of feature that the service names.
//
// A reader has the `type` of its input, a `hint`, `read(text)`, which returns the value to send
// or throws `Unreadable`, and `example()`, some text to try. One with categories also has
// `suggestions()`, and `remark(value)` on a value that is not among them. One that cannot tell
// whether its codes are numbers has `mayBeText(value)`.

import { counted, naturalOrder, roundedWithin, same } from "../parts/format.js";

export class Unreadable extends Error {}

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const CODE = /^-?(0|[1-9]\d*)(\.\d+)?$/; // 007 is text
const MOMENT = /^\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?)?$/;
const DURATION = /^(-?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$/;
const GROUPED = /^[-+]?\d[\d.,\s]*$/; // a number with a comma or a space
const DAY = 86_400;
const LONGEST_HINT = 20; // characters

const isNumber = (value) => typeof value === "number" || value.rawJSON !== undefined;
const anyOf = (items) => items[Math.floor(Math.random() * items.length)];

function readNumber(text) {
  const number = Number(text);
  if (!NUMBER.test(text) || !Number.isFinite(number)) {
    throw new Unreadable("Write a number such as 1234.5, with no comma or unit.");
  }
  const wouldRound = CODE.test(text) && Math.abs(number) > Number.MAX_SAFE_INTEGER;
  return wouldRound ? JSON.rawJSON(text) : number;
}

function readQuoted(text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Unreadable('Close the quotes, and write a quote inside them as \\".');
  }
}

// A reader of values on a scale. `spellPoint` writes a point of the feature's range.
function scale({ minimum, maximum }, { type = "text", form, read, spellPoint }) {
  const hasRange = Number.isFinite(minimum) && Number.isFinite(maximum);
  const ends = hasRange ? [...new Set([minimum, maximum].map(spellPoint))] : [];
  const hint = [ends.join(" to ").replaceAll("T", " "), form].filter(Boolean).join(", ");
  const example = () => {
    const along = Math.random();
    const point = minimum * (1 - along) + maximum * along;
    const isWhole = Number.isInteger(minimum) && Number.isInteger(maximum) && maximum - minimum > 1;
    return hasRange ? spellPoint(isWhole ? Math.round(point) : point) : "";
  };
  return { type, hint, read, example };
}

function numbers(feature) {
  const spellPoint = (point) => String(roundedWithin(point, feature.minimum, feature.maximum));
  return scale(feature, { read: readNumber, spellPoint });
}

function moments(feature) {
  const areDays = feature.minimum % DAY === 0 && feature.maximum % DAY === 0;
  const read = (text) => {
    if (!MOMENT.test(text)) throw new Unreadable("Write a date such as 2024-12-20 or 2024-12-20T14:30.");
    const [day, time] = text.split("T");
    return time ? `${day}T${time.padEnd(8, ":00")}Z` : day;
  };
  const spellPoint = (seconds) => new Date(seconds * 1000).toJSON()?.slice(0, areDays ? 10 : 16) ?? "";
  return scale(feature, { type: areDays ? "date" : "datetime-local", form: areDays ? "" : "UTC", read, spellPoint });
}

function durations(feature) {
  const isWithinADay = (seconds) => seconds !== null && seconds >= 0 && seconds < DAY;
  const read = (text) => {
    const [, minus, hours, minutes, seconds = 0] = text.match(DURATION) ?? [];
    if (!hours) throw new Unreadable("Write hours and minutes, such as 14:30 or 0:01:30.");
    const point = (minus ? -1 : 1) * (hours * 3600 + minutes * 60 + Number(seconds));
    if (isWithinADay(feature.minimum) && isWithinADay(feature.maximum) && !isWithinADay(point)) {
      throw new Unreadable("Write a time from 0:00 to 23:59.");
    }
    return point;
  };
  const spellPoint = (point) => {
    const size = Math.abs(point);
    const underAnHour = new Date((size % 3600) * 1000).toJSON().slice(14, 23).replace(".000", "");
    return `${point < 0 ? "-" : ""}${Math.floor(size / 3600)}:${underAnHour}`;
  };
  return scale(feature, { read, spellPoint });
}

// A reader that suggests the feature's categories. Text in quotes is always that very text.
function categorical({ categories, n_categories }, readBare, hint) {
  const read = (text) => (text.startsWith('"') ? readQuoted(text) : readBare(text));
  const spell = (value) => {
    const isPlain = typeof value === "string" && /^[^\s"]([^\p{C}]*\S)?$/u.test(value);
    return isPlain && same(readBare(value), value) ? value : JSON.stringify(value);
  };
  const isComplete = n_categories <= categories.length;
  const inWords = categories.slice(0, LONGEST_HINT).map(spell).sort(naturalOrder).join(", ");
  const remark = (value) => {
    if (categories.some((known) => same(known, value))) return "";
    const sent = typeof value === "string" ? "text" : `a ${typeof value === "boolean" ? "boolean" : "number"}`;
    return `${isComplete ? "Not a value it knows" : "Not one of its common values"}. Sent as ${sent}.`;
  };
  return {
    type: "text",
    hint: hint ?? (isComplete && inWords.length <= LONGEST_HINT ? inWords : counted(n_categories, "value")),
    read,
    remark,
    suggestions: () => categories.map(spell),
    example: () => (categories.length ? spell(anyOf(categories)) : ""),
  };
}

// Whether 4711 is a number or text follows from the feature, not from whether 4711 is listed.
function nominal(feature, isDeclared) {
  const { categories } = feature;
  const hasDigitsAsText = categories.some((value) => typeof value === "string" && NUMBER.test(value));
  const hasCodes = categories.some(isNumber) || ((isDeclared || feature.kind === "unknown") && !hasDigitsAsText);
  const hasBooleans = categories.some((value) => typeof value === "boolean");
  const isBoolean = hasBooleans && categories.every((value) => typeof value === "boolean");
  const reader = categorical(feature, (text) => {
    if (hasBooleans && /^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
    if (isBoolean) throw new Unreadable("Write true or false.");
    return hasCodes && CODE.test(text) ? readNumber(text) : text;
  });
  const mayBeText = (value) => isNumber(value) && feature.n_categories > 0 && !categories.some(isNumber);
  const remark = (value) => (mayBeText(value) ? "Not one of its common values." : reader.remark(value));
  return { ...reader, mayBeText, remark };
}

// Numbers, with some words such as "n/a" or "B7".
function mixed(feature, onScale) {
  const known = (text) => feature.categories.find((value) => String(value) === text);
  const isOnScale = (text) => [NUMBER, GROUPED, MOMENT, DURATION].some((form) => form.test(text));
  const read = (text) => known(text) ?? (isOnScale(text) ? onScale.read(text) : text);
  const reader = categorical(feature, read, onScale.hint);
  const remark = (value) => (isNumber(value) || MOMENT.test(value.replace?.(/Z$/, "")) ? "" : reader.remark(value));
  return { ...reader, remark, example: onScale.example };
}

const words = { type: "textarea", hint: "free text", read: (text) => text, example: () => "" };

// One that only the profiles read, to which 17 and "17" are the same.
const entities = { ...words, type: "text", hint: "an id" };

export function readerFor(feature, params) {
  if (feature.kind === "entity") return entities;
  if (feature.kind === "text") return words;
  if (feature.kind === "unlisted") {
    return {
      ...nominal(feature, true),
      hint: "not listed",
      remark: () => "The model does not list this feature. Check its spelling.",
    };
  }
  if (feature.kind === "nominal" || feature.kind === "unknown") {
    return nominal(feature, params.nominal_attributes?.includes(feature.name));
  }
  const onScale = ({ moment: moments, duration: durations }[feature.unit] ?? numbers)(feature);
  return feature.kind === "mixed" ? mixed(feature, onScale) : onScale;
}
