// Building the page. Strings only ever become text nodes, never markup.

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

// el("p.hint", "text"), or with properties: el("input.wide", { type: "search" }).
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...present(children));
  return node;
}

// Like `fill`, but content that is the same stays, and with it the reader's selection and focus.
export function refill(node, ...children) {
  const fresh = fill(node.cloneNode(), children);
  if (!fresh.isEqualNode(node)) node.replaceChildren(...fresh.childNodes);
}

// Give `parent` these children, moving as few as it can and keeping the focus where it is.
export function arrange(parent, children) {
  const focused = document.activeElement;
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

let nIds = 0;

// No model's name starts with a colon, so the address can never point at one of these.
export const newId = () => `:${++nIds}`;

// `name` is the card's class. `tool` stands beside the title.
export function card(name, { title, hint, tool }, ...content) {
  const heading = el("div.heading", el("h2", title), tool);
  return el(`section.card.${name}`, { ariaLabel: title }, heading, hint && el("p.hint", hint), content);
}

// A table of figures. A column is its name, or [name, meaning]; each row starts with its heading.
export function figureTable(columns, rows) {
  const heading = (column) => {
    const [name, meaning] = [column].flat();
    return el("th", { scope: "col" }, name, meaning && el("small", meaning));
  };
  const row = ([name, ...figures]) =>
    el(
      "tr",
      el("th", { scope: "row" }, name),
      figures.map((f) => el("td", f)),
    );
  const table = el("table.figures", el("thead", el("tr", columns.map(heading))), el("tbody", rows.map(row)));
  return el("div.scrolls", table);
}

export function meter(share) {
  const bar = el("span");
  bar.style.width = `${Math.max(0, share) * 100}%`;
  return el("span.meter", bar);
}

// An entry of a `dl.big`.
export const bigFigure = (name, value, look = "plain") => el(`div.${look}`, el("dt", name), el("dd", value));
