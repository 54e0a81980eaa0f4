// One event's outbox and inbox rows, on a message's page or in a search.

import { verbatim } from "../../ui/code.js";
import { h } from "../../ui/dom.js";
import { due, moment } from "../../ui/format.js";
import { badge, card } from "../../ui/layout.js";
import { attemptsOfHandler, hrefOfRow, remedies, stateBadge } from "./rows.js";

/** Said wherever messages are sent to an inbox again. @param {{url: string}} endpoint */
export const replayNote = ({ url }) =>
  url.startsWith("mailbox://")
    ? " An inbox takes each event once, so this runs no handler for one that it already has."
    : "";

/**
 * The tone of an event that has been delivered and not handled.
 * @type {(rows: Api.EventRowsOut) => Tone | undefined}
 */
export function unhandledTone({ inbox }) {
  const states = inbox.map(({ row }) => row?.state ?? "handled");
  if (states.includes("parked")) return "bad";
  return states.every((state) => state === "handled") ? undefined : "warn";
}

/** @type {(title: string, rows: Api.EventRowsOut) => Child} */
export function eventRowsCard(title, { outbox, inbox, warnings }) {
  const items = [
    ...outbox.map(outboxItem),
    ...inbox.map(inboxItem),
    ...warnings.map((warning) => h("p.hint", warning)),
  ];
  return items.length > 0 && card({ title }, items);
}

/** @param {Api.EventOutboxRowOut} found */
function outboxItem({ mailbox, row, explanation, actions }) {
  const link = h("a", { href: hrefOfRow(mailbox, row) }, `Outbox of ${mailbox}, row ${row.id}`);
  return h(
    "article.standing",
    { "data-key": `${mailbox} outbox ${row.id}` },
    h("div.title", link, stateBadge(row.state)),
    h("p", explanation),
    row.error && verbatim(row.error),
    h("p.notes", h("span", `For ${row.app}`), h("span", "Published ", moment(row.createdAt))),
    h("div.actions", remedies(mailbox, row, actions)),
  );
}

/** @param {Api.EventInboxRowOut} found */
function inboxItem({ mailbox, source, receivedAt, row, explanation, actions }) {
  const name = `Inbox of ${mailbox}`;
  const title = row
    ? [h("a", { href: hrefOfRow(mailbox, row) }, `${name}, row ${row.id}`), stateBadge(row.state)]
    : [h("span", name), badge("quiet", "Pruned")];
  const notes = [
    h("span", `From ${source}`),
    h("span", "Received ", moment(receivedAt)),
    row?.state === "retrying" && row.dueAt && h("span", "Next attempt ", due(row.dueAt)),
  ];
  // The mailbox itself may have parked or skipped the row.
  const otherError = row?.error !== row?.failures?.at(-1)?.error && row?.error;
  return h(
    "article.standing",
    { "data-key": `${mailbox} inbox ${source} ${receivedAt} ${row?.id}` },
    h("div.title", title),
    h("p", explanation),
    otherError && verbatim(otherError),
    h("p.notes", notes),
    row && [attemptsOfHandler(row), h("div.actions", remedies(mailbox, row, actions))],
  );
}
