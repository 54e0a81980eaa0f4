// The form above a list that can be filtered. Its values are the address's query.

/** @import { ApiError } from "../api/client.js" */
import { h } from "../ui/dom.js";
import { form } from "../ui/form.js";
import { empty } from "../ui/layout.js";
import { go } from "../ui/router.js";
import { withFilter } from "../ui/table.js";

/** @type {(visit: Visit, fields: Field[]) => Visit["query"]} */
export const filtersOf = (visit, fields) =>
  Object.fromEntries(fields.map(({ name }) => [name, visit.query[name]]));

/**
 * `more` gives the parts of the query that have no field.
 * @type {(visit: Visit, fields: Field[], more?: (values: Values) => Values) => Child}
 */
export function filterForm(visit, fields, more = () => ({})) {
  const filters = filtersOf(visit, fields);
  const filtered = Object.values(filters).some(Boolean);
  const search = form({
    fields,
    values: filters,
    action: "Search",
    tone: "plain",
    submit: (values) => go(withFilter({ ...values, ...more(values) })),
    beside: filtered && h("a.button", { href: `#${visit.path}` }, "Clear"),
  });
  return h("search", { "data-key": JSON.stringify(filters) }, search);
}

/**
 * Stands in for the list, so that the form stays and what was typed can be corrected. It throws any
 * other error than a refused filter.
 * @type {(error: ApiError, fields: Field[]) => Child}
 */
export function refusedSearch(error, fields) {
  if (error.status !== 422) throw error;
  const label = fields.find(({ name }) => error.field.startsWith(name))?.label ?? error.field;
  return empty("alert", "This search is not possible", `${label}: ${error.message}`);
}

/**
 * An empty list, with the refusal to show in its place.
 * @param {ApiError} error
 * @param {Field[]} fields
 */
export function refusedList(error, fields) {
  return { data: [], iterator: null, done: true, refusal: refusedSearch(error, fields) };
}
