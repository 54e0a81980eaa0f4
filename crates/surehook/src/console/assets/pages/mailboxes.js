// The outboxes and inboxes in the operator's own databases.

import { get, post, segment } from "../api/client.js";
import { button, dangerButton } from "../ui/actions.js";
import { copyable } from "../ui/code.js";
import { h } from "../ui/dom.js";
import { count, due, duration, plural, relative, sentence } from "../ui/format.js";
import {
  badge,
  callout,
  card,
  empty,
  facts,
  figures,
  heading,
  steps,
  twoLines,
} from "../ui/layout.js";
import { table } from "../ui/table.js";
import { gapsCard } from "./gaps.js";

/** @type {Routes} */
export const mailboxRoutes = { "/mailboxes": listPage, "/mailboxes/:name": mailboxPage };

/** @typedef {Api.MailboxOutboxRow | Api.MailboxInboxRow} AnyRow */
/** @typedef {AnyRow & Partial<Api.MailboxOutboxRow & Api.MailboxInboxRow>} Row */

const ABOUT = "An outbox and an inbox inside your own PostgreSQL.";
const SHOWN_ROWS = 25;

/** @param {Api.MailboxBacklog} backlog */
const waiting = ({ pending, retrying, blocked }) => pending + retrying + blocked;

/** @param {Api.MailboxStatus} status */
function totals({ outbox, sources, requests }) {
  const all = [outbox, ...sources];
  return {
    lag: Math.max(...all.map((it) => it.lagSeconds)),
    waiting: all.reduce((sum, it) => sum + waiting(it), 0),
    parked: all.reduce((sum, it) => sum + it.parked, 0),
    gaps: sources.reduce((sum, it) => sum + it.gaps, 0),
    overdue: requests.overdue,
  };
}

/** @param {Api.MailboxOut} mailbox */
function state({ status, boundElsewhere }) {
  if (!status) return badge("bad", boundElsewhere ? "Another server's" : "Unavailable");
  const { parked, gaps, overdue } = totals(status);
  if (parked > 0) return badge("bad", "Has parked rows");
  return gaps + overdue > 0 ? badge("warn", "Waiting") : badge("good", "Flowing");
}

async function listPage() {
  const { data } = await get("/api/v1/mailbox");
  /** @type {(show: (all: ReturnType<typeof totals>) => string) => (it: Api.MailboxOut) => Child} */
  const total = (show) => (it) => (it.status ? show(totals(it.status)) : "–");
  const list = table(data, ({ name }) => name, {
    Mailbox: ({ name, error }) =>
      twoLines(h("a", { href: `#/mailboxes/${segment(name)}` }, name), error),
    State: state,
    "Waiting.number": total((it) => count(it.waiting)),
    "Lag.number": total((it) => duration(it.lag)),
    "Parked.number": total((it) => count(it.parked)),
  });
  const top = heading({ title: "Mailboxes", about: ABOUT });
  return [top, data.length > 0 ? h("section.card", list) : firstSteps()];
}

function firstSteps() {
  /** @type {(title: string, name: string, code: string) => [string, Child]} */
  const step = (title, name, code) => [title, copyable(name, code)];
  const list = steps(
    step("Install it", "command", "surehook mailbox install --database postgres://…"),
    step("Name it to the server", "flag", "surehook serve --mailbox shop=postgres://…"),
    step("Publish in any transaction", "SQL", "SELECT surehook.publish('app', 'order.paid', '{}')"),
  );
  const about = "An event is then sent if and only if your transaction commits.";
  return card({ title: "There is no mailbox yet", about }, list);
}

/** @param {Visit} visit */
async function mailboxPage({ params }) {
  /** @type {MailboxPath} */
  const api = `/api/v1/mailbox/${segment(params.name)}`;
  const mailbox = await get(api);
  const trail = [{ label: "Mailboxes", href: "#/mailboxes" }];
  const top = heading({ title: mailbox.name, trail, status: state(mailbox) });
  if (mailbox.boundElsewhere) return [top, boundElsewhere(api, mailbox)];
  if (!mailbox.status) {
    return [top, callout("bad", "It cannot be read", sentence(mailbox.error ?? ""))];
  }
  const [gaps, overdue, parked, retrying] = await Promise.all([
    get(`${api}/gap`),
    get(`${api}/overdue`),
    rowsIn(api, "parked"),
    rowsIn(api, "retrying"),
  ]);
  const all = totals(mailbox.status);
  const none = empty(
    "check",
    "No row is parked",
    "One that needs you appears here, with its error.",
  );
  const about = "Each holds up the later rows of its key, until you retry it or skip it.";
  return [
    top,
    mailbox.status.capped &&
      callout("warn", "There are more than these figures say", "Each count stops at 100,000."),
    figures(
      { label: "Lag", value: duration(all.lag), note: "of the oldest due row" },
      { label: "Waiting", value: count(all.waiting), note: "to be sent or handled" },
      { label: "Parked", value: count(all.parked), note: plural(all.gaps, "gap") },
      { label: "Overdue", value: count(all.overdue), note: "requests with no reply" },
    ),
    card({ title: "Parked rows", about }, parked.length > 0 ? rowsTable(api, parked) : none),
    retrying.length > 0 && card({ title: "Rows being retried" }, rowsTable(api, retrying)),
    gapsCard(gaps.data, ({ source, key }, missing) =>
      post(`${api}/gap/skip`, { source, key, ...missing }),
    ),
    overdueCard(overdue.data),
    backlogsCard(mailbox.status),
    originCard(api, mailbox.status),
  ];
}

/** @type {(api: MailboxPath, mailbox: Api.MailboxOut) => Child} */
function boundElsewhere(api, { name, error }) {
  const move = dangerButton("Move it here", {
    title: `Take ${name} from the other server?`,
    about: "This server then gets every row of its outbox, and the other is refused.",
    action: "Move mailbox",
    submit: () => post(`${api}/bind`).then(() => "It belongs to this server now."),
  });
  return callout("bad", "It belongs to another server", sentence(error ?? ""), move);
}

/** @type {(api: MailboxPath, status: Api.MailboxStatus) => Child} */
function originCard(api, { id, server }) {
  const renew = dangerButton("New origin", {
    title: "Make this mailbox a new origin?",
    about:
      "Its parked outbox rows are sent as new events, and its keys' numbers start at 1 again. " +
      "An id that it has forgotten, and publishes again, is then no repeat.",
    action: "Make a new origin",
    submit: () => post(`${api}/new-origin`).then(() => "It is a new origin."),
  });
  const about = "A database that was copied, or restored and reuses its ids, needs a new one.";
  const ids = facts({
    Mailbox: id && h("code", id),
    "Server database": server && h("code", server),
  });
  return card({ title: "Origin", about, actions: renew }, ids);
}

/** @type {(api: MailboxPath, state: "parked" | "retrying") => Promise<Row[]>} */
async function rowsIn(api, state) {
  const read = (/** @type {"outbox" | "inbox"} */ side) =>
    get(`${api}/${side}`, { state, limit: SHOWN_ROWS });
  const [outbox, inbox] = await Promise.all([read("outbox"), read("inbox")]);
  return [...outbox.data, ...inbox.data];
}

/** @type {(api: MailboxPath, rows: Row[]) => Child} */
function rowsTable(api, rows) {
  /** @type {(row: Row) => `${MailboxPath}/${"inbox" | "outbox"}/${Segment}`} */
  const pathOf = ({ source, id }) => `${api}/${source ? "inbox" : "outbox"}/${segment(id)}`;
  return table(rows, pathOf, {
    Event: ({ eventType, eventId, origin }) =>
      twoLines(eventType, [h("code", eventId), origin && ` from ${origin}`]),
    Where: ({ app, source, key }) =>
      twoLines(source ? `Inbox, from ${source}` : `Outbox, to ${app}`, key && h("code", key)),
    Error: ({ error }) => error,
    "Attempts.number": ({ attempts, dueAt }) => twoLines(count(attempts), dueAt && due(dueAt)),
    ".buttons": (row) => [
      button("Retry", () => post(`${pathOf(row)}/retry`).then(() => "It is due now.")),
      dangerButton("Skip", {
        title: `Give up on ${row.eventId}?`,
        about: "The later events of its key go on without it.",
        action: "Skip row",
        submit: () => post(`${pathOf(row)}/skip`).then(() => "Skipped."),
      }),
    ],
  });
}

/** @param {Api.MailboxOverdueRequest[]} requests */
function overdueCard(requests) {
  const list = table(requests, ({ id }) => id, {
    Request: ({ eventType, id }) => twoLines(eventType, h("code", id)),
    To: ({ app }) => app,
    Timeout: ({ timedOut, replyTo }) => (timedOut ? "In the inbox" : `No worker reads ${replyTo}`),
    "Deadline.number": ({ deadline }) => relative(deadline),
  });
  const about = "Their outcome is unknown. A reply that comes late is still handled.";
  return requests.length > 0 && card({ title: "Overdue requests", about }, list);
}

/** @param {Api.MailboxStatus} status */
function backlogsCard({ outbox, sources }) {
  const rows = [
    { ...outbox, name: "Outbox", ordering: "" },
    ...sources.map((it) => ({ ...it, name: `Inbox, from ${it.source}` })),
  ];
  const list = table(rows, ({ name }) => name, {
    Box: ({ name, ordering }) => twoLines(name, ordering && `Order: ${ordering}`),
    "Pending.number": ({ pending }) => count(pending),
    "Retrying.number": ({ retrying }) => count(retrying),
    "Blocked.number": ({ blocked }) => count(blocked),
    "Parked.number": ({ parked }) => count(parked),
    "Lag.number": ({ lagSeconds }) => duration(lagSeconds),
  });
  return card({ title: "Unfinished rows" }, list);
}
