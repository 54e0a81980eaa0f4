// Finding messages, in one owner or in all of them.

import { can, get, isOperator } from "../api/client.js";
import { copyable } from "../ui/code.js";
import { h } from "../ui/dom.js";
import { choice, time } from "../ui/fields.js";
import { moment, relative } from "../ui/format.js";
import { badge, empty, heading, twoLines } from "../ui/layout.js";
import { paged, pageOf, table, withFilter } from "../ui/table.js";
import { filterForm, filtersOf, refusedList } from "./filter-form.js";
import { hrefOf, messageLink } from "./links.js";
import { eventRowsCard } from "./mailboxes/event.js";
import { STATUSES } from "./states.js";

/** @typedef {Api.SearchOut["data"][number]} Found */

/**
 * @typedef {List<Found> & Pick<Api.SearchOut, "searchedTo"> &
 *   {inPayloads?: boolean, refusal?: Child}} Results
 */

const STATUS_CHOICES = Object.entries(STATUSES).map(([status, { label }]) => [status, label]);

const MATCHING = {
  inOwner: "Ids, keys and types must match exactly. A number in a payload is found only whole.",
  everywhere: "Ids, keys and types must match exactly. To search payloads, open an application.",
};

/** @type {Field[]} */
const FILTERS = [
  { name: "q", label: "Id, event id or key" },
  { name: "event_types", label: "Event type" },
  {
    name: "status",
    label: "Status",
    kind: choice({ "": "Any", ...Object.fromEntries(STATUS_CHOICES) }),
  },
  { name: "after", label: "From", kind: time },
  {
    name: "before",
    label: "Until",
    kind: time,
    check: (until, { after }) =>
      until && after >= until && "This is not after From, so nothing matches.",
  },
];

/** @param {Visit} visit */
export async function searchPage(visit) {
  const about = "Everything that was published or received, newest first.";
  return [heading({ title: "Messages", about }), await messageList(undefined, visit)];
}

/** @type {(owner: Owner | undefined, visit: Visit) => Promise<Child>} */
export async function messageList(owner, visit) {
  const filters = filtersOf(visit, FILTERS);
  const filtered = Object.values(filters).some(Boolean);
  /** @type {Results} */
  const found = await find(owner, visit, filters).catch((error) => refusedList(error, FILTERS));

  const none = filtered
    ? empty("search", "No message matches", owner ? MATCHING.inOwner : MATCHING.everywhere)
    : noMessages(owner);
  const partial = !found.done && found.searchedTo;
  const results = paged(visit, found, found.refusal ?? none, (messages) => [
    messages.length > 0 && owner && filters.q && whereFound(found),
    messages.length > 0 && rows(messages, owner),
    partial && h("p.hint", "Searched back to ", moment(partial), ". Next goes further."),
  ]);
  const [box, ...others] = FILTERS;
  const fields = owner ? [{ ...box, label: "Id, event id, key or value" }, ...others] : FILTERS;
  const asksMailboxes = !owner && !found.refusal && can("ViewServer");
  const keptScope = (/** @type {Values} */ { q }) => ({
    in: q === filters.q ? visit.query.in : null,
  });
  return [
    h("section.card", filterForm(visit, fields, keptScope), results),
    asksMailboxes && filters.q && (await mailboxRows(filters.q, found.data.length > 0)),
  ];
}

/**
 * Within one owner, a text that is no message's id, event id or key is looked for in the payloads.
 * @type {(owner: Owner | undefined, visit: Visit, filters: Visit["query"]) => Promise<Results>}
 */
async function find(owner, visit, { q, ...filters }) {
  const status = STATUSES[/** @type {ShownStatus} */ (filters.status)]?.number;
  /** @type {(query: {q?: string, payload?: string, iterator?: string}) => Promise<Results>} */
  const search = (query) =>
    get(`${owner?.api ?? "/api/v1"}/search/msg`, {
      ...filters,
      ...pageOf(visit),
      status,
      ...query,
    });
  if (!owner || !q) return search({ q });
  if (visit.query.in !== "payloads") {
    const first = await search({ q, iterator: undefined });
    if (first.data.length > 0) return pageOf(visit).iterator ? search({ q }) : first;
  }
  // Reading payloads costs too much to repeat at each refresh.
  return { ...(await visit.once("payloads", () => search({ payload: q }))), inPayloads: true };
}

/** @param {Results} found */
function whereFound({ inPayloads }) {
  if (inPayloads) return h("p.hint", "These have it in their payload. Search again to refresh.");
  const link = h("a", { href: withFilter({ in: "payloads" }) }, "Search the payloads for it");
  return h("p.hint", "These have it as their id, event id or key. ", link);
}

/**
 * An event that never left its outbox is no message. A message's own page has its inbox rows.
 * @type {(eventId: string, hasMessages: boolean) => Promise<Child>}
 */
async function mailboxRows(eventId, hasMessages) {
  const rows = await get("/api/v1/search/mailbox", { event_id: eventId.trim() });
  const shown = hasMessages ? { ...rows, inbox: [], warnings: [] } : rows;
  return eventRowsCard("Mailbox rows with this event id", shown);
}

/** @type {(messages: Found[], within?: Owner) => Child} */
function rows(messages, within) {
  return table(messages, ({ id }) => id, {
    Message: ({ id, eventType, eventId, owner }) =>
      twoLines(messageLink(within?.href ?? hrefOf(owner), id, eventType), h("code", eventId ?? id)),
    ...(!within && { "Belongs to": (/** @type {Found} */ it) => it.owner.name }),
    Key: ({ key }) => key && h("code", key),
    Status: statusBadges,
    "Accepted.number": ({ timestamp }) => relative(timestamp),
  });
}

/** @param {Found} found */
function statusBadges({ deliveries, exact }) {
  const total = Object.values(deliveries).reduce((sum, it) => sum + it);
  if (total === 0) return badge("quiet", "Not sent");
  const badges = Object.entries(STATUSES).map(([status, { tone, label }]) => {
    const some = deliveries[/** @type {ShownStatus} */ (status)];
    return (
      some > 0 && badge(tone, exact && some === total ? label : `${some} ${label.toLowerCase()}`)
    );
  });
  return h("span.chips", badges, !exact && badge("quiet", "more, not counted"));
}

/** @param {Owner} [owner] */
function noMessages(owner) {
  /** @type {(next: string, ...more: Child[]) => Child} */
  const say = (next, ...more) => empty("message", "No messages yet", next, more);
  if (!owner) return say("Publish one to an application, or point a provider at a source.");
  if (!isOperator()) return say("To try an endpoint now, send a test event from its page.");
  if (owner.kind === "notices") return say("A notice is made when an endpoint fails or recovers.");
  if (owner.kind === "source") return say("Give the provider this source's URL.");
  const command = [
    `curl ${new URL(`.${owner.api}/msg`, location.href)}`,
    '-H "Authorization: Bearer $TOKEN"',
    `--json '{"eventType": "order.paid", "payload": {"id": 17}}'`,
  ];
  return say("Publish the first one like this:", copyable("command", command.join(" \\\n  ")));
}
