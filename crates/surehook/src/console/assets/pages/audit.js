// Who changed what, and who read a secret.

import { get } from "../api/client.js";
import { stringify } from "../api/json.js";
import { h } from "../ui/dom.js";
import { time } from "../ui/fields.js";
import { moment, plural } from "../ui/format.js";
import { empty, heading, twoLines } from "../ui/layout.js";
import { paged, pageOf, table, withFilter } from "../ui/table.js";
import { filterForm, filtersOf, refusedList } from "./filter-form.js";

/** @typedef {Api.List_AuditEntryOut["data"][number]} Entry */

/** An entry with more changed fields shows them only when it is opened. */
const FOLDED_BEYOND = 3;

/** @type {Field[]} */
const FILTERS = [
  { name: "action", label: "Action", placeholder: "endpoint.secret.read" },
  { name: "app", label: "Application or source" },
  { name: "token", label: "Token's id" },
  { name: "since", label: "From", kind: time },
  { name: "until", label: "Until", kind: time },
];

/** @param {Visit} visit */
export async function auditPage(visit) {
  const filters = filtersOf(visit, FILTERS);
  const filtered = Object.values(filters).some(Boolean);
  /** @type {List<Entry> & {refusal?: Child}} */
  const list = await get("/api/v1/audit", { ...filters, ...pageOf(visit) }).catch((error) =>
    refusedList(error, FILTERS),
  );
  const none = filtered
    ? empty("search", "No entry matches", "Actions and ids must match exactly.")
    : empty("audit", "No entries yet", "Each change appears here, with who made it.");
  const about = "Every change and every reading of a secret, newest first. Publishing is left out.";
  return [
    heading({ title: "Audit log", about }),
    h("section.card", filterForm(visit, FILTERS), paged(visit, list, list.refusal ?? none, rows)),
  ];
}

/** @param {Entry[]} entries */
function rows(entries) {
  /** @type {(filter: Record<string, string>, label: Child) => Child} */
  const narrow = (filter, label) => h("a", { href: withFilter(filter) }, label);
  return table(entries, ({ id }) => id, {
    When: ({ at }) => moment(at),
    Who: ({ actor, address }) =>
      twoLines(narrow({ token: actor.tokenId }, actor.name), [
        `${actor.scope}, from ${address}`,
        actor.scope === "portal" && actor.sessionId && `, as ${actor.sessionId}`,
      ]),
    What: ({ action, target, appId }) => [
      narrow({ action }, action),
      target && target !== appId && h("small", h("code", target)),
      appId && h("small", h("code", appId)),
    ],
    Changes: changes,
  });
}

/** @param {Entry} entry */
function changes(entry) {
  /** @param {unknown} value */
  const shown = (value) => h("code", typeof value === "string" ? value : stringify(value));
  const lines = Object.entries(entry.changes).map(([field, { before, after }]) =>
    h(
      "div",
      `${field}: `,
      before !== null && [shown(before), " → "],
      after === null ? "none" : shown(after),
    ),
  );
  if (lines.length <= FOLDED_BEYOND) return lines;
  return h("details", h("summary", plural(lines.length, "field")), lines);
}
