// Elements from data. Strings only ever become text nodes, so users' text stays text.

const SVG_TAGS = new Set(["svg", "rect"]);

// h("a.button", { href }, "text", child, [more]); null and false are left out.
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  element.handlers = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = element.handlers[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(rest));
  return element;
}

// Changes only what differs, so that a live update keeps focus, selection and a click under way.
export function show(parent, ...children) {
  const wanted = present(children).map((c) => (c instanceof Node ? c : new Text(c)));
  wanted.forEach((fresh, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(fresh);
    else if (old.nodeName !== fresh.nodeName) old.replaceWith(fresh);
    else if (old instanceof Text) old.data === fresh.data || (old.data = fresh.data);
    else update(old, fresh);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(old, fresh) {
  const kept = old.getAttribute("data-keep");
  if (kept !== fresh.getAttribute("data-keep")) return old.replaceWith(fresh);
  if (kept !== null) return;
  for (const name of old.getAttributeNames()) fresh.hasAttribute(name) || old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name in old.handlers) old[name] = null;
  Object.assign(old, fresh.handlers, { handlers: fresh.handlers });
  show(old, ...fresh.childNodes);
}

function present(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false);
}

export function emptyState(title, ...advice) {
  return h("div.empty", h("h2", title), advice);
}
