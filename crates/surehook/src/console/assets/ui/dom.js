// The only place that makes elements. A string always becomes a text node, never markup.

/**
 * @template {string} Selector
 * @param {Selector} selector A tag and its classes, as in "a.button.primary".
 * @param {...(Attributes | Child)} parts
 * @returns {ElementOf<Selector>}
 */
export function h(selector, ...parts) {
  return /** @type {ElementOf<Selector>} */ (build("1999/xhtml", selector, parts));
}

/** @type {(selector: string, ...parts: (Attributes | Child)[]) => Element} */
export const svg = (selector, ...parts) => build("2000/svg", selector, parts);

/** @type {(namespace: string, selector: string, parts: (Attributes | Child)[]) => Element} */
function build(namespace, selector, parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS(`http://www.w3.org/${namespace}`, tag);
  if (classes.length > 0) element.classList.add(...classes);
  for (const part of parts) add(element, part);
  return element;
}

/** @type {(element: Element, part: Attributes | Child) => void} */
function add(element, part) {
  if (!part) return;
  if (typeof part === "string" || part instanceof Node) element.append(part);
  else if (Array.isArray(part)) for (const child of part) add(element, child);
  else for (const [name, value] of Object.entries(part)) set(element, name, value);
}

/** @type {(element: Element, name: string, value: Attributes[string]) => void} */
function set(element, name, value) {
  if (typeof value === "function") Object.assign(element, { [name]: value });
  else if (value === true) element.setAttribute(name, "");
  else if (value || value === 0) element.setAttribute(name, String(value));
}

/**
 * Gives an element new content by changing only what differs, so that the focus, the selection and
 * open details stay. A form updates itself: it gets the event `redraw`, with the form that would
 * have replaced it. Every form then gets `shown`.
 * @type {(element: Element, content: Child) => void}
 */
export function redraw(element, content) {
  patchChildren(element, h("div", content));
  for (const form of element.querySelectorAll("form")) form.dispatchEvent(new Event("shown"));
}

/**
 * Does a button's work, unless it is doing it already.
 * @type {(button: Element, work: () => Promise<unknown>) => Promise<void>}
 */
export async function whileBusy(button, work) {
  if (button.ariaBusy) return;
  Object.assign(button, { ariaBusy: "true", ariaDisabled: "true" });
  try {
    await work();
  } finally {
    Object.assign(button, { ariaBusy: null, ariaDisabled: null });
  }
}

/** @type {(shown: Element, wanted: Element) => void} */
function patchChildren(shown, wanted) {
  const spare = Map.groupBy(shown.childNodes, identity);
  const children = [...wanted.childNodes].map((child) => {
    const match = spare.get(identity(child))?.shift();
    if (match) patch(match, child);
    return match ?? child;
  });
  // Moving a node takes its focus away, so the stale ones go first and the others stay in place.
  for (const stale of [...spare.values()].flat()) stale.remove();
  let next = shown.firstChild;
  for (const child of children) {
    if (child === next) next = child.nextSibling;
    else shown.insertBefore(child, next);
  }
}

/** @type {(node: Node) => string} */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.classList[0]} ${node.getAttribute("data-key")}`;
}

/** @type {(shown: Node, wanted: Node) => void} */
function patch(shown, wanted) {
  if (!(shown instanceof Element && wanted instanceof Element)) {
    if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue;
    return;
  }
  if (shown.matches("form")) {
    shown.dispatchEvent(new CustomEvent("redraw", { detail: wanted }));
    return;
  }
  const kept = shown.ariaBusy ? ["aria-busy", "aria-disabled"] : ["open"];
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (kept.includes(name) || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  if (shown instanceof HTMLElement && wanted instanceof HTMLElement) shown.onclick = wanted.onclick;
  patchChildren(shown, wanted);
}
