// Builds and updates elements. Strings only ever become text nodes or attribute values.

export const byId = (id) => document.getElementById(id);

const present = (content) => content.flat(Infinity).filter((part) => part !== false && part != null);

function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...present(content));
  return element;
}

export const el = (tag, attributes, ...content) => fill(document.createElement(tag), attributes, content);

export const svg = (tag, attributes, ...content) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);

export const empty = (...content) => el("p", { class: "empty" }, content);
export const dim = (...content) => el("span", { class: "dim" }, content);
export const badge = (tone, text) => el("span", { class: `badge ${tone}` }, text);
export const fact = (label, ...value) => el("div", {}, el("dt", {}, label), el("dd", {}, value));

// A column has a title, a cell function, and optionally a class and a sorted direction.
export function table(columns, rows) {
  return el("table", {},
    el("thead", {}, el("tr", {}, columns.map((c) => el("th", { scope: "col", class: c.class, "aria-sort": c.sorted }, c.title)))),
    el("tbody", {}, rows.map((row) => el("tr", {}, columns.map((c) => el("td", { class: c.class }, c.cell(row)))))));
}

// show changes only what differs, so a refresh keeps scrolling, selection and a click under way.
// Focus follows its data-key to wherever that row has moved.
export function show(parent, ...content) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  patchChildren(parent, el("div", {}, content));
  if (key && document.activeElement.dataset.key !== key) {
    [...parent.querySelectorAll("[data-key]")].find((e) => e.dataset.key === key)?.focus({ preventScroll: true });
  }
}

function patchChildren(parent, model) {
  const wanted = [...model.childNodes];
  const shown = [...parent.childNodes];
  wanted.forEach((node, i) => (i < shown.length ? patch(shown[i], node) : parent.append(node)));
  shown.slice(wanted.length).forEach((node) => node.remove());
}

function patch(node, model) {
  if (node.isEqualNode(model)) return;
  if (node.nodeName !== model.nodeName || node.nodeType === Node.TEXT_NODE) return node.replaceWith(model);
  for (const name of node.getAttributeNames()) if (!model.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of model.attributes) node.setAttribute(name, value);
  patchChildren(node, model);
}

export function onClick(parent, selector, act) {
  parent.addEventListener("click", (event) => {
    const target = event.target.closest(selector);
    if (target) act(target);
  });
}
