// Builds elements. A string always becomes text, so nothing from a run or a user is ever markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The content security policy forbids setting the style as an attribute.
    else if (name === "style") element.style.cssText = value;
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return put(element, ...children);
}

const flatten = (children) => children.flat(Infinity).filter((c) => c !== false && c != null);

/** Replaces an element's children. Lists are flattened, and false and null are left out. */
export function put(element, ...children) {
  element.replaceChildren(...flatten(children));
  return element;
}

/** Replaces only those child elements that differ, so that the others keep selection and focus. */
export function update(element, ...children) {
  const [old, fresh] = [[...element.children], flatten(children)];
  if (old.length !== fresh.length) put(element, fresh);
  else old.forEach((child, at) => child.isEqualNode(fresh[at]) || child.replaceWith(fresh[at]));
}

/** Makes these lasting elements the children, and moves none if they already are. */
export function arrange(element, children) {
  const old = element.children;
  if (old.length !== children.length || children.some((child, at) => child !== old[at])) {
    put(element, children);
  }
}

/** Makes an HTML element. An attribute such as `onclick` becomes an event listener. */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Gives a select these `[value, label]` choices, and keeps what was chosen if it is among them. */
export function offer(select, choices) {
  const key = JSON.stringify(choices);
  if (select.dataset.choices === key) return; // a redraw would close its open list
  select.dataset.choices = key;
  const chosen = select.value;
  const option = ([value, label]) =>
    html("option", { value, selected: `${value}` === chosen }, label);
  put(select, choices.map(option));
}

/** Resolves once a stylesheet has loaded. */
export const stylesheet = (href) =>
  new Promise((onload, onerror) =>
    document.head.append(html("link", { rel: "stylesheet", href, onload, onerror })),
  );
