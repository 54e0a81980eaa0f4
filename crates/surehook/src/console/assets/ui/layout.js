// The parts that pages are put together from.

/** @import { IconName } from "./icons.js" */
import { h } from "./dom.js";
import { icon } from "./icons.js";

/**
 * @param {object} heading
 * @param {string} heading.title
 * @param {Link[]} [heading.trail] The pages above this one.
 * @param {Child} [heading.status]
 * @param {Child} [heading.about]
 * @param {Child} [heading.actions]
 */
export function heading({ title, trail = [], status, about, actions }) {
  return h(
    "header.heading",
    trail.length > 0 && h("nav.trail", { "aria-label": "Breadcrumb" }, trail.map(link)),
    h("div.title", h("h1", { tabindex: -1, title }, title), status),
    about && h("p.about", about),
    actions && h("div.actions", actions),
  );
}

/** @param {Link} link */
export function link({ label, href, current, symbol }) {
  return h("a", { href, "aria-current": current && "page" }, symbol && icon(symbol), label);
}

/** @type {(links: Link[]) => Child} */
export const tabs = (links) => h("nav.tabs", { "aria-label": "Sections" }, links.map(link));

/** A row of choices, each of which is an address. @type {(name: string, links: Link[]) => Child} */
export const switcher = (name, links) => h("nav.switcher", { "aria-label": name }, links.map(link));

/** @type {(top: {title: string, about?: Child, actions?: Child}, ...content: Child[]) => Child} */
export function card({ title, about, actions }, ...content) {
  const words = h("div", h("h2", title), about && h("p.about", about));
  const top = h("header", words, actions && h("div.actions", actions));
  return h("section.card", { "data-key": title, "aria-label": title }, top, content);
}

/** @type {(tone: Tone, text: string) => HTMLElement} */
export const badge = (tone, text) => h(`span.badge.${tone}`, text);

/** @type {(names: string[]) => Child} */
export function chips(names) {
  const each = names.map((name) => h("code.chip", name));
  return h("span.chips", each);
}

/** @type {(first: Child, second: Child) => Child} */
export const twoLines = (first, second) => [first, second && h("small", second)];

const FOLDED_BEYOND = 200;

/** A long text shows only its beginning, until it is opened. @type {(text: string) => Child} */
export function folded(text) {
  if (text.length <= FOLDED_BEYOND) return text;
  return h("details.folded", h("summary", h("span", text)));
}

/** @type {Record<Tone, IconName>} */
export const SYMBOLS = { good: "check", bad: "alert", warn: "alert", info: "info", quiet: "info" };

/** @type {(tone: Tone, title: Child, text: Child, actions?: Child, more?: Child) => Child} */
export function callout(tone, title, text, actions, more) {
  const words = h("div", h("strong", title), text && h("p", text), more);
  const buttons = actions && h("div.actions", actions);
  return h(`div.callout.${tone}`, icon(SYMBOLS[tone]), words, buttons);
}

/** @type {(symbol: IconName, title: string, next: Child, ...actions: Child[]) => Child} */
export function empty(symbol, title, next, ...actions) {
  return h("div.empty", icon(symbol), h("strong", title), next && h("p", next), actions);
}

/** Leaves out those with no value. @type {(facts: Record<string, Child>) => Child} */
export function facts(named) {
  const known = Object.entries(named).filter(([, value]) => value);
  const rows = known.map(([name, value]) => h("div", h("dt", name), h("dd", value)));
  return h("dl.facts", rows);
}

/** @type {(...figures: {label: string, value: Child, note?: Child}[]) => Child} */
export function figures(...all) {
  const tiles = all.map(({ label, value, note }) =>
    h("div", h("dt", label), h("dd.figure", value), note && h("dd", note)),
  );
  return h("dl.figures", tiles);
}

/** @type {(...steps: (false | [title: string, ...content: Child[]])[]) => Child} */
export function steps(...all) {
  const items = all.map((step) => step && h("li", h("strong", step[0]), step.slice(1)));
  return h("ol.steps", items);
}

export const logo = () => h("span.logo", icon("hook"));
