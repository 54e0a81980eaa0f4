// What other pages need to know of the event types.

import { get } from "../api/client.js";

/** A picker offers this many pages of the catalogue, and says if there are more. */
const MOST_PAGES = 20;

/** @param {{with_content?: boolean}} [query] */
export async function catalogue(query) {
  let page = await get("/api/v1/event-type", { ...query, limit: 250 });
  const types = page.data;
  for (let read = 1; read < MOST_PAGES && !page.done; read++) {
    page = await get("/api/v1/event-type", { ...query, limit: 250, iterator: page.iterator });
    types.push(...page.data);
  }
  return { types, done: page.done };
}

/**
 * Pairs of version and schema, in the order 2, 1.10, 1.9.
 * @param {Api.EventTypeOut["schemas"]} schemas
 * @returns {[string, {examples?: unknown[]}][]}
 */
export function newestFirst(schemas) {
  return Object.entries(Object(schemas)).sort(([a], [b]) =>
    b.localeCompare(a, "en", { numeric: true }),
  );
}
