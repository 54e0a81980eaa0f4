// Tables, and the pages of a list. An address holds the page of each list on it, under that list's
// name. A screen with only one list needs no name.

import { isBackward } from "../api/client.js";
import { h } from "./dom.js";
import { folded } from "./layout.js";
import { withQuery } from "./router.js";

const PAGE_SIZE = 25;

/**
 * A column's name may end in a class: "Backlog.number", or ".buttons" for one with no heading.
 * The first link in a row's first cell covers the whole row.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string} key
 * @param {Record<string, (row: Row) => Child>} columns
 */
export function table(rows, key, columns) {
  const all = Object.entries(columns).map(([name, show]) => {
    const [label, kind = "text"] = name.split(".");
    return { label, kind, show };
  });
  const head = all.map(({ label, kind }) => h(label ? `th.${kind}` : "td", label));
  const body = rows.map((row) => {
    const cells = all.map(({ label, kind, show }) => {
      const content = show(row);
      const shown = typeof content === "string" ? folded(content) : content;
      return h(`td.${kind}`, { "data-label": label }, shown);
    });
    return h("tr", { "data-key": key(row) }, cells);
  });
  // It takes the focus when a page is turned.
  return h("table", { tabindex: -1 }, h("thead", h("tr", head)), h("tbody", body));
}

/** @param {string} [name] */
const parameterOf = (name) => (name ? `${name}.page` : "page");

/**
 * The API's query for the page of a list that an address names.
 * @type {(visit: Visit, name?: string) => {limit: number, iterator?: string}}
 */
export function pageOf({ query }, name) {
  return { limit: PAGE_SIZE, iterator: query[parameterOf(name)] };
}

/**
 * The present address with other filters, and each list at its first page.
 * @param {Record<string, string | null | undefined>} filters
 */
export function withFilter(filters) {
  const names = [...new URLSearchParams(withQuery({}).split("?")[1]).keys()];
  const pages = names.filter((name) => /(^|\.)page$/.test(name)).map((name) => [name, null]);
  return withQuery({ ...Object.fromEntries(pages), ...filters });
}

/**
 * A list's `done` speaks of the direction in which the reader is going.
 * @type {(visit: Visit, list: {done: boolean}, name?: string) => boolean}
 */
export function isLastPage(visit, { done }, name) {
  return done && !isBackward(pageOf(visit, name).iterator);
}

/**
 * One page of a list, with links to its neighbours.
 * @template Row
 * @param {Visit} visit
 * @param {List<Row>} list
 * @param {Child} whenEmpty
 * @param {(rows: Row[]) => Child} show
 * @param {string} [name] The one that `pageOf` was given.
 * @returns {Child}
 */
export function paged(visit, list, whenEmpty, show, name) {
  const { iterator } = pageOf(visit, name);
  const isEmpty = list.data.length === 0;
  if (isEmpty && list.done && !iterator) return whenEmpty;
  const before = iterator && !(isBackward(iterator) && list.done);
  const after = !isLastPage(visit, list, name);

  /** @type {(label: string, open: unknown, page?: string | null) => Child} */
  function turn(label, open, page) {
    const href = withQuery({ [parameterOf(name)]: page });
    return h("a.button", open ? { href } : { "aria-disabled": "true" }, label);
  }
  const pager = h(
    "nav.pager",
    { "aria-label": name ? `Pages of ${name}` : "Pages" },
    h("span", after ? "There is more." : "This is the last page."),
    turn("First", iterator),
    list.prevIterator && turn("Previous", before, list.prevIterator),
    turn("Next", after, list.iterator),
  );
  const nothing = list.done
    ? "Nothing is left on this page."
    : "Nothing has matched so far, and there is more to look through.";
  return [show(list.data), isEmpty && h("p.hint", nothing), (iterator || after) && pager];
}
