// Cards, tables and bars.

import { el } from "./dom.js";

// `name` is the card's class. `tool` stands beside the title.
export function card(name, { title, hint, tool }, ...content) {
  const heading = el("div.heading", el("h2", title), tool);
  const props = { "aria-label": title, tabindex: -1 };
  return el(`section.card.${name}`, props, heading, hint && el("p.hint", hint), content);
}

// A column is its name, or [name, meaning].
export function columnHeading(column) {
  const [name, meaning] = [column].flat();
  return el("th", { scope: "col" }, name, meaning && el("small", meaning));
}

// Each row starts with its heading.
export function figureTable(columns, rows) {
  const cell = (figure) => el("td", figure);
  const row = ([name, ...figures]) => el("tr", el("th", { scope: "row" }, name), figures.map(cell));
  const head = el("thead", el("tr", columns.map(columnHeading)));
  return el("div.scrolls", el("table.figures", head, el("tbody", rows.map(row))));
}

// A bar between two shares of its track.
export function meter(to, from = 0) {
  const style = { left: `${Math.min(from, to) * 100}%`, width: `${Math.abs(to - from) * 100}%` };
  return el("span.meter", el("span", { style }));
}

// Turns a number into a share of a track that holds zero and all of `numbers`.
export function scaleOf(numbers) {
  const [low, high] = [Math.min(0, ...numbers), Math.max(0, ...numbers)];
  return (number) => (number - low) / (high - low || 1);
}

// An entry of a `dl.big`.
export const bigFigure = (name, value, look) => el("div", { class: look }, el("dt", name), el("dd", value));
