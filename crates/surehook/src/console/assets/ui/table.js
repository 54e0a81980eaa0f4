import { h } from "./dom.js";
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
    const cells = all.map((it) => h(`td.${it.kind}`, { "data-label": it.label }, it.show(row)));
    return h("tr", { "data-key": key(row) }, cells);
  });
  return h("table", h("thead", h("tr", head)), h("tbody", body));
}

/** The API's query for the page of a list that an address names. @param {Visit} visit */
export function pageOf({ query }) {
  return { limit: PAGE_SIZE, iterator: query.page };
}

/**
 * One page of a list, with links to its neighbours.
 * @template Row
 * @param {Visit} visit
 * @param {List<Row>} list
 * @param {Child} whenEmpty
 * @param {(rows: Row[]) => Child} show
 * @returns {Child}
 */
export function paged({ query }, list, whenEmpty, show) {
  if (list.data.length === 0 && list.done && !query.page) return whenEmpty;
  // `done` speaks of the direction in which the reader is going.
  const before = query.page && !(query.back && list.done);
  const after = query.back || !list.done;
  /** @type {(label: string, open: unknown, page?: string | null, back?: string) => Child} */
  const turn = (label, open, page, back) =>
    h("a.button", open ? { href: withQuery({ page, back }) } : { "aria-disabled": "true" }, label);
  const links = [
    turn("First", query.page),
    "prevIterator" in list && turn("Previous", before, list.prevIterator, "1"),
    turn("Next", after, list.iterator),
  ];
  return [
    show(list.data),
    list.data.length === 0 &&
      !list.done &&
      h("p.hint", "Nothing has matched so far, and there is more to look through."),
    (query.page || after) && h("nav.pager", { "aria-label": "Pages" }, links),
  ];
}
