// The outboxes and inboxes in the operator's own databases.

import { can, get, post, segment } from "../../api/client.js";
import { dangerButton } from "../../ui/actions.js";
import { copyable } from "../../ui/code.js";
import { h } from "../../ui/dom.js";
import { count, duration, plural, relative, sentence, size } from "../../ui/format.js";
import {
  badge,
  callout,
  card,
  facts,
  figures,
  folded,
  heading,
  steps,
  twoLines,
} from "../../ui/layout.js";
import { paged, pageOf, table } from "../../ui/table.js";
import { loadAttention, SEVERITIES } from "../attention.js";
import { gapsCard, gapsPage } from "../gaps.js";
import { rowListPage } from "./list.js";
import { apiOfMailbox, hrefOfList, rowCards, rowPage } from "./rows.js";

/** @type {Routes} */
export const mailboxRoutes = {
  "/mailboxes": listPage,
  "/mailboxes/:name": mailboxPage,
  "/mailboxes/:name/outbox": rowListPage,
  "/mailboxes/:name/inbox": rowListPage,
  "/mailboxes/:name/outbox/:id": rowPage,
  "/mailboxes/:name/inbox/:id": rowPage,
};

const ABOUT = "An outbox and an inbox inside your own PostgreSQL.";
const OVERDUE = "overdue";

/** @type {Partial<Record<Api.AttentionKind, string>>} */
const TROUBLES = {
  rows_parked: "Has parked rows",
  mailbox_lagging: "Behind",
  requests_overdue: "Has overdue requests",
  gaps: "Has gaps",
};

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

/**
 * `groups` are the mailbox's part of the list of what needs attention.
 * @type {(mailbox: Api.MailboxOut, groups: Api.AttentionGroupOut[]) => Child}
 */
function state({ status, boundElsewhere }, [worst]) {
  if (!status) return badge("bad", boundElsewhere ? "Another server's" : "Unavailable");
  if (worst) return badge(SEVERITIES[worst.severity].tone, TROUBLES[worst.kind] ?? worst.title);
  return totals(status).waiting > 0
    ? badge("info", "Rows are waiting")
    : badge("good", "Up to date");
}

/** @param {Visit} visit */
async function listPage(visit) {
  const { data } = await get("/api/v1/mailbox");
  const attention = await Promise.all(
    data.map(({ name }) => loadAttention(visit, { mailbox: name })),
  );
  /** @type {(show: (all: ReturnType<typeof totals>) => string) => (it: Api.MailboxOut) => Child} */
  const total = (show) => (it) => (it.status ? show(totals(it.status)) : "–");
  const list = table(data, ({ name }) => name, {
    Mailbox: ({ name, error }) =>
      twoLines(h("a", { href: `#/mailboxes/${segment(name)}` }, name), error && folded(error)),
    State: (mailbox) => state(mailbox, attention[data.indexOf(mailbox)].groups),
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
async function mailboxPage(visit) {
  const api = apiOfMailbox(visit.params.name);
  const mailbox = await get(api);
  const attention = await loadAttention(visit, { mailbox: mailbox.name });
  const trail = [{ label: "Mailboxes", href: "#/mailboxes" }];
  const actions = mailbox.status && [
    h("a.button", { href: hrefOfList(mailbox.name, "outbox") }, "Outbox rows"),
    h("a.button", { href: hrefOfList(mailbox.name, "inbox") }, "Inbox rows"),
  ];
  const status = state(mailbox, attention.groups);
  const about = mailbox.size && describeSize(mailbox.size);
  const top = heading({ title: mailbox.name, trail, status, about, actions });
  if (mailbox.boundElsewhere) return [top, boundElsewhere(api, mailbox)];
  if (!mailbox.status) {
    return [top, callout("bad", "It cannot be read", sentence(mailbox.error ?? ""))];
  }
  const [gaps, overdue, rows] = await Promise.all([
    get(`${api}/gap`, gapsPage(visit)),
    get(`${api}/overdue`, pageOf(visit, OVERDUE)),
    rowCards(visit, mailbox.name, mailbox.status),
  ]);
  const all = totals(mailbox.status);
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
    attention.card,
    rows,
    gapsCard(visit, gaps, ({ source, key }, missing) =>
      post(`${api}/gap/skip`, { source, key, ...missing }),
    ),
    overdueCard(visit, overdue),
    backlogsCard(mailbox.status),
    originCard(api, mailbox.status),
  ];
}

/** @type {(size: Api.MailboxSize) => Child} */
function describeSize({ bytes, prunedAt }) {
  const pruned = prunedAt ? ["Last pruned ", relative(prunedAt), "."] : "No prune is on record.";
  return [`Its rows take ${size(bytes)}. `, pruned];
}

/** @type {(api: MailboxPath, mailbox: Api.MailboxOut) => Child} */
function boundElsewhere(api, { name, error }) {
  const move =
    can("Administer") &&
    dangerButton("Move it here", {
      title: `Take ${name} from the other server?`,
      about: "This server then gets every row of its outbox, and the other is refused.",
      action: "Move mailbox",
      submit: () => post(`${api}/bind`).then(() => "It belongs to this server now."),
    });
  return callout("bad", "It belongs to another server", sentence(error ?? ""), move);
}

/** @type {(api: MailboxPath, status: Api.MailboxStatus) => Child} */
function originCard(api, { id, server }) {
  const renew =
    can("Administer") &&
    dangerButton("New origin", {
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

/** @type {(visit: Visit, list: List<Api.MailboxOverdueRequest>) => Child} */
function overdueCard(visit, list) {
  if (list.data.length === 0 && !pageOf(visit, OVERDUE).iterator) return false;
  /** @param {Api.MailboxOverdueRequest[]} requests */
  const show = (requests) =>
    table(requests, ({ id }) => id, {
      Request: ({ eventType, id }) => twoLines(eventType, h("code", id)),
      To: ({ app }) => app,
      Timeout: ({ timedOut, replyTo }) =>
        timedOut ? "In the inbox" : `No worker reads ${replyTo}`,
      "Deadline.number": ({ deadline }) => relative(deadline),
    });
  const about = "Their outcome is unknown. A reply that comes late is still handled.";
  return card({ title: "Overdue requests", about }, paged(visit, list, null, show, OVERDUE));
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
