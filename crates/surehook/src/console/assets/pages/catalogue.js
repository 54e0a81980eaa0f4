// What other pages need to know of the event types.

import { get } from "../api/client.js";
import { count } from "../ui/format.js";

/** A picker offers this many pages of the catalogue, and says if there are more. */
const MOST_PAGES = 20;

/** So many names fit in a URL, however long they are. */
const NAMES_A_REQUEST = 25;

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

/** For a picker. */
export async function typeNames() {
  const { types, done } = await catalogue();
  return { names: types.map(({ name }) => name), done };
}

/** Warns of an event type that may be misspelt. @type {(api: OwnerPath, name: string) => Promise<Warning>} */
export async function checkPublishing(api, name) {
  const [usage] = (await get(`${api}/event-type-usage`, { event_types: [name] })).data;
  return !usage.published && !usage.inCatalogue && !usage.archived && neverPublished(name);
}

/** @param {string} names */
const neverPublished = (names) =>
  `Nothing has published ${names} so far, and the catalogue has no such type. Check the spelling.`;

/**
 * Warns of the event types that an endpoint would wait for in vain.
 * @type {(owner: Owner, names: string[]) => Promise<Warning>}
 */
export async function checkUsage(owner, names) {
  const usage = [];
  for (let at = 0; at < names.length; at += NAMES_A_REQUEST) {
    const query = { event_types: names.slice(at, at + NAMES_A_REQUEST) };
    usage.push(...(await get(`${owner.api}/event-type-usage`, query)).data);
  }
  const unknown = listed(usage.filter((it) => !it.published && !it.inCatalogue));
  const archived = listed(usage.filter((it) => it.archived));
  const never =
    owner.kind === "source"
      ? `This source has never received ${unknown}. Check the spelling.`
      : neverPublished(unknown);
  const warnings = [
    unknown && never,
    archived && `Nothing can publish ${archived}, which the catalogue has archived.`,
  ];
  return warnings.filter(Boolean).join(" ");
}

/** Such as "a, b, or 7 more". @param {{name: string}[]} types */
export function listed(types) {
  const names = types.slice(0, 5).map(({ name }) => name);
  if (types.length > names.length) names.push(`${count(types.length - names.length)} more`);
  return new Intl.ListFormat("en", { type: "disjunction" }).format(names);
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
