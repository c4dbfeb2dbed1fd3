// Numbers, times and values as the reader sees them.

const NONE = "–";

export const count = (number) => Math.round(number).toLocaleString("en");

export const counted = (number, noun, plural = `${noun}s`) => `${count(number)} ${number === 1 ? noun : plural}`;

// Shares near 0 and 1 get a decimal, and rounding never claims "always" or "never".
export function percent(share, decimals = share < 0.095 || share > 0.99 ? 1 : 0) {
  if (share == null) return NONE;
  if (share === 0 || share === 1) return `${share * 100}%`;
  if (share < 0.0005) return "<0.1%";
  if (share >= 0.9995) return ">99.9%";
  return `${(share * 100).toFixed(decimals)}%`;
}

export const decimal = (number) => number?.toFixed(3) ?? NONE;

// Points are log-odds.
export const signed = (points) => `${points <= -0.005 ? "−" : "+"}${Math.abs(points).toFixed(2)}`;

export const threeDigits = (number) => Number(number.toPrecision(3));

// A feature's value or a label. One beyond 2^53 is an object that holds its digits.
export function written(value) {
  return typeof value === "string" && value.trim() !== "" ? value : JSON.stringify(value);
}

// In an address, and as a key of `costs`, a label is text.
export const asText = (label) => (typeof label === "string" ? label : JSON.stringify(label));

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

// `number` with the digits that tell the values of a range apart.
export function roundedWithin(number, minimum, maximum) {
  if (Number.isInteger(number) || minimum === maximum) return number;
  const size = Math.max(Math.abs(minimum), Math.abs(maximum));
  const step = Math.min(1, (maximum - minimum) / 100);
  const digits = 1 + Math.floor(Math.log10(size)) - Math.floor(Math.log10(step));
  return Number(number.toPrecision(Math.min(digits, 17)));
}

export const clockTime = (time = Date.now()) => new Date(time).toLocaleTimeString();

export const dateAndTime = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

// ["a", "b", "c"] becomes a, b and c. The items may be nodes.
export function listed(items, { most = Infinity, last = "and" } = {}) {
  const shown = items.length > most ? [...items.slice(0, most), `${count(items.length - most)} more`] : items;
  const before = (at) => (at < shown.length - 1 ? ", " : ` ${last} `);
  return shown.flatMap((item, at) => (at ? [before(at), item] : [item]));
}
