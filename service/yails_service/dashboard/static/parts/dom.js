// Drawing the page. Every part describes itself with `el`, and `redraw` changes only what differs.
// So focus, selection and open folds stay. Strings only ever become text nodes, never markup.

const SHAPES = ["svg", "path"];

class Description {
  constructor(selector, props, children) {
    Object.assign(this, { selector, props, children });
  }
}

// el("p.hint", "text"), or with attributes: el("input.wide", { type: "search" }).
//
// Beside attributes, there may be handlers such as `onclick`, after which the page is redrawn; a
// `key` that tells the items of a list apart; a `class` that changes; `style`, as an object; and
// `created(node)`.
export function el(selector, ...children) {
  const props = children[0]?.constructor === Object ? children.shift() : {};
  return new Description(selector, props, children);
}

const drawn = new WeakMap(); // for each node, its { place, props }

function create(child) {
  if (!(child instanceof Description)) return document.createTextNode("");
  const [tag] = child.selector.split(".");
  return SHAPES.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
}

function setProp(node, name, value, before) {
  if (name === "value" || name === "checked") {
    if (node[name] !== value) node[name] = value ?? "";
  } else if (name === "style") {
    for (const own in { ...before, ...value }) node.style.setProperty(own, value?.[own] ?? "");
  } else if (name.startsWith("on")) {
    node[name] = value ? (event) => void (value(event), redraw()) : null;
  } else if (value !== before) {
    const isOff = value == null || (value === false && !name.startsWith("aria-"));
    if (isOff) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
}

function update(node, child) {
  if (!(child instanceof Description)) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  const { key, created, ...props } = child.props;
  const state = drawn.get(node);
  const before = state.props;
  props.class = [...child.selector.split(".").slice(1), props.class].filter(Boolean).join(" ") || null;
  state.props = props;
  patch(node, child.children); // first, since a select's value needs its options
  for (const name in { ...before, ...props }) setProp(node, name, props[name], before?.[name]);
  if (!before) created?.(node);
}

// A node stays for as long as its parent has a child of that selector and key.
function patch(parent, described) {
  const children = described.flat(Infinity).filter((child) => child != null && child !== false && child !== "");
  const old = new Map([...parent.childNodes].map((node) => [drawn.get(node)?.place ?? node, node]));
  const counts = new Map();
  const nodes = children.map((child) => {
    const kind = `${child.selector} ${child.props?.key}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    const place = `${counts.get(kind)} ${kind}`;
    const node = old.get(place) ?? create(child);
    if (!old.delete(place)) drawn.set(node, { place });
    return node;
  });
  for (const node of old.values()) node.remove();
  let next = parent.firstChild;
  nodes.forEach((node, at) => {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    update(node, children[at]);
  });
}

// Returns a function that gives the focus back if it was dropped: to its card, if its place is gone.
export function rememberFocus() {
  const focused = document.activeElement;
  const places = [focused, focused.parentElement?.closest(".card")];
  return () => {
    if (document.activeElement !== document.body) return;
    places.find((node) => node?.isConnected)?.focus({ preventScroll: true });
  };
}

let [root, describePage] = [];
let nextDrawing = null;

export function mount(node, describe) {
  [root, describePage] = [node, describe];
  redraw();
}

// Resolves once the page shows the present state.
export function redraw() {
  return (nextDrawing ??= Promise.resolve().then(() => {
    nextDrawing = null;
    const restoreFocus = rememberFocus();
    patch(root, describePage());
    restoreFocus();
  }));
}

let nIds = 0;

// No model's name starts with a colon, so the address can never point at one of these.
export const newId = () => `:${++nIds}`;
