// The rows of an outbox or an inbox that have failed, and the page of one row.

import { get, segment } from "../../api/client.js";
import { button, dangerButton } from "../../ui/actions.js";
import { verbatim } from "../../ui/code.js";
import { h } from "../../ui/dom.js";
import { count, due, moment, relative } from "../../ui/format.js";
import { badge, card, empty, facts, heading, twoLines } from "../../ui/layout.js";
import { paged, pageOf, table } from "../../ui/table.js";
import { payloadCard } from "../payload.js";
import { actionsFor, actOnRows, bulkButtons, isAllowed } from "./bulk.js";

/** @typedef {Api.MailboxOutboxRow | Api.MailboxInboxRow} AnyRow */
/** @typedef {AnyRow & Partial<Api.MailboxOutboxRow & Api.MailboxInboxRow>} Row */

/** @type {Record<Api.MailboxRowState, {tone: Tone, label: string}>} */
export const STATES = {
  pending: { tone: "info", label: "Pending" },
  retrying: { tone: "warn", label: "Retrying" },
  blocked: { tone: "warn", label: "Blocked" },
  parked: { tone: "bad", label: "Parked" },
  sent: { tone: "good", label: "Sent" },
  handled: { tone: "good", label: "Handled" },
  skipped: { tone: "quiet", label: "Skipped" },
};

/** @type {(name: string) => MailboxPath} */
export const apiOfMailbox = (name) => `/api/v1/mailbox/${segment(name)}`;

/** @type {(row: Row) => Api.MailboxSide} */
const sideOf = ({ source }) => (source ? "inbox" : "outbox");

/** @type {(visit: Visit) => Api.MailboxSide} */
export const sideOfPage = ({ path }) => (path.split("/")[3] === "outbox" ? "outbox" : "inbox");

/** @type {(name: string, side: Api.MailboxSide) => string} */
export const hrefOfList = (name, side) => `#/mailboxes/${segment(name)}/${side}`;

/** @type {(name: string, row: Row) => string} */
export const hrefOfRow = (name, row) => `${hrefOfList(name, sideOf(row))}/${row.id}`;

/** @type {(name: string) => Link[]} */
export const trailTo = (name) => [
  { label: "Mailboxes", href: "#/mailboxes" },
  { label: name, href: `#/mailboxes/${segment(name)}` },
];

/** @param {Api.MailboxRowState} state */
export const stateBadge = (state) => badge(STATES[state].tone, STATES[state].label);

/**
 * A card for each side that has parked rows, and then for each that has rows being retried.
 * @type {(visit: Visit, name: string, status: Api.MailboxStatus) => Promise<Child>}
 */
export async function rowCards(visit, name, { outbox, sources }) {
  /** @type {(side: Api.MailboxSide, state: "parked" | "retrying") => Promise<Child>} */
  async function rowCard(side, state) {
    const listName = `${state}-${side}`;
    const page = pageOf(visit, listName);
    /** @type {List<Row>} */
    const list = await get(`${apiOfMailbox(name)}/${side}`, { state, ...page });
    if (list.data.length === 0 && list.done && !page.iterator) return false;

    const backlogs = side === "outbox" ? [outbox] : sources;
    const total = backlogs.reduce((sum, backlog) => sum + backlog[state], 0);
    const about =
      state === "parked"
        ? `${count(total)} in all. Each holds up the later rows of its key, until you retry or skip it.`
        : `${count(total)} in all. Each is tried again by itself.`;
    const title = `${STATES[state].label} in the ${side}`;
    const actions = total > 1 && [
      h("a.button", { href: `${hrefOfList(name, side)}?state=${state}` }, "Filter"),
      bulkButtons({ api: apiOfMailbox(name), side, filters: { state } }),
    ];
    const rows = paged(visit, list, null, (shown) => rowsTable(name, shown), listName);
    return card({ title, about, actions }, rows);
  }

  const [parked, retrying] = await Promise.all([
    Promise.all([rowCard("outbox", "parked"), rowCard("inbox", "parked")]),
    Promise.all([rowCard("outbox", "retrying"), rowCard("inbox", "retrying")]),
  ]);
  const next = "One that needs you appears here, with its error.";
  const none = card({ title: "Parked rows" }, empty("check", "No row is parked", next));
  return [parked.some(Boolean) ? parked : none, retrying];
}

/** @type {(name: string, rows: Row[]) => Child} */
export function rowsTable(name, rows) {
  /** @param {Row} row */
  const link = (row) => h("a", { href: hrefOfRow(name, row) }, row.eventType);
  return table(rows, ({ id }) => String(id), {
    Event: (row) => twoLines(link(row), h("code", row.eventId)),
    Where: ({ app, source, key }) =>
      twoLines(source ? `From ${source}` : `To ${app}`, key && h("code", key)),
    State: ({ state }) => stateBadge(state),
    Error: ({ error }) => error,
    "Attempts.number": ({ attempts, dueAt }) => twoLines(count(attempts), dueAt && due(dueAt)),
    "Written.number": ({ id, createdAt }) => twoLines(relative(createdAt), `row ${id}`),
    ".buttons": (row) =>
      ["parked", "retrying"].includes(row.state) && remedies(name, row, ["retry", "skip"]),
  });
}

/** @type {(name: string, row: Row, actions: Api.MailboxAction[]) => Child} */
export function remedies(name, row, actions) {
  const side = sideOf(row);
  const event = `The event ${row.eventId} (${row.eventType})`;

  /** It is refused if the row is no longer as shown. @type {(action: Api.MailboxAction, done: string) => () => Promise<string>} */
  const act = (action, done) => async () => {
    const shown = { ids: [row.id], state: row.state };
    const { left } = await actOnRows(apiOfMailbox(name), side, action, shown);
    if (left.length > 0) throw new Error(left[0].reason);
    return done;
  };
  const all = {
    retry: button("Retry", act("retry", "It is due now.")),
    skip: dangerButton("Skip", {
      title: `Give up on ${side} row ${row.id}?`,
      about: [
        `${event} is not ${side === "outbox" ? "sent" : "handled"}.`,
        row.key && ` The later events of ${row.key} go on without it.`,
      ],
      action: "Skip row",
      submit: act("skip", "Skipped."),
    }),
    reprocess: dangerButton("Reprocess", {
      title: `Run the handler of inbox row ${row.id} again?`,
      about: `${event} is handled once more, even if its work has been done.`,
      action: "Reprocess row",
      submit: act("reprocess", "It is due again."),
    }),
    erase: dangerButton("Erase payload", {
      title: `Erase the payload of ${side} row ${row.id}?`,
      about: `${event} loses its payload and errors for good. The server's copy of it stays.`,
      action: "Erase payload",
      submit: act("erase", "The payload is erased."),
    }),
  };
  return actions.filter(isAllowed).map((action) => all[action]);
}

/** The latest comes first. @type {(row: Row) => Child} */
export function attemptsOfHandler({ state, attempts, finishedAt, failures = [] }) {
  const items = failures.map(({ attempt, at, error }, index) => {
    const line = h("summary.line", h("strong", `Attempt ${attempt} failed`), relative(at));
    const open = state !== "handled" && index === failures.length - 1;
    const cause = error ? verbatim(error) : h("p.hint", "No error is kept.");
    return h("li.attempt.bad", { "data-key": at }, h("details", { open }, line, cause));
  });
  if (state === "handled" && finishedAt) {
    const line = h("p.line", h("strong", `Attempt ${attempts} committed`), relative(finishedAt));
    items.push(h("li.good", line));
  }
  return items.length > 0 && h("ol.timeline", items.reverse());
}

/** @param {Visit} visit */
export async function rowPage(visit) {
  const { name, id } = visit.params;
  const side = sideOfPage(visit);
  /** @type {MailboxRowPath} */
  const api = `${apiOfMailbox(name)}/${side}/${segment(id)}`;
  /** @type {Row} */
  const row = await get(api);
  const trail = [
    ...trailTo(name),
    { label: side === "outbox" ? "Outbox" : "Inbox", href: hrefOfList(name, side) },
  ];
  const actions = !row.erasedAt && remedies(name, row, actionsFor(side, row.state));
  const attempts = side === "inbox" && attemptsOfHandler(row);
  const details = facts({
    "Event id": h("code", row.eventId),
    To: row.app,
    From: row.source,
    Origin: row.origin,
    Key: row.key && h("code", row.key),
    Number: row.sequence?.toString(),
    Written: moment(row.createdAt),
    Attempts: count(row.attempts),
    Due: row.dueAt && due(row.dueAt),
    Finished: row.finishedAt && moment(row.finishedAt),
    Error: row.error && verbatim(row.error),
  });
  return [
    heading({ title: row.eventType, trail, status: stateBadge(row.state), actions }),
    card({ title: `Row ${row.id} of the ${side}` }, details),
    attempts && card({ title: "Attempts of its handler" }, attempts),
    row.erasedAt
      ? card({ title: "Payload" }, empty("message", "The payload is erased", moment(row.erasedAt)))
      : await payloadCard(api, visit),
  ];
}
