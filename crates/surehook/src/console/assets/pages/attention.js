// The server's list of what needs attention: by group, and the items of one group.

import { can, get, post, segment } from "../api/client.js";
import { ask, button } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { count, moment, relative, sentence } from "../ui/format.js";
import { badge, card, empty, folded, heading } from "../ui/layout.js";
import { paged, pageOf } from "../ui/table.js";
import { apiOf, hrefOf } from "./links.js";

/** @typedef {Api.AttentionItemOut} Item */
/** @typedef {Api.AttentionGroupOut} Group */

/** The name of the list of groups, in a page's address. */
const GROUPS = "attention";

/** @type {Record<Api.AttentionSeverity, {tone: Tone, label: string}>} */
export const SEVERITIES = {
  problem: { tone: "bad", label: "Problem" },
  warning: { tone: "warn", label: "Warning" },
  info: { tone: "quiet", label: "Info" },
};

/** The words on the link to where an item is ended. @type {Record<Api.AttentionKind, string>} */
const LINKS = {
  work_stuck: "See the nodes",
  proxy_down: "Open",
  mailbox_unusable: "Open",
  queue_unread: "Open",
  source_refusing: "See the requests",
  source_without_endpoint: "Add an endpoint",
  endpoint_failing: "Recover",
  endpoint_gone: "Recover",
  endpoint_needs_newer_node: "Open",
  keys_blocked: "See the keys",
  deliveries_failed: "Recover",
  rows_parked: "See the rows",
  mailbox_lagging: "See the rows",
  requests_overdue: "See the requests",
  gaps: "See the gaps",
  events_withheld: "See the events",
  endpoint_behind: "Open",
  consumer_stalled: "See the consumers",
  list_incomplete: "",
  endpoint_retrying: "Open",
  endpoint_throttled: "Open",
  endpoint_paused: "Open",
  endpoint_disabled: "Recover",
};

/** Where a source's item is ended, if not on its overview. @type {Partial<Record<Api.AttentionKind, string>>} */
const SOURCE_TABS = {
  source_without_endpoint: "/endpoints",
  gaps: "/withheld",
  events_withheld: "/withheld",
};

/**
 * The list, or the part of it that a filter chooses.
 * @param {Visit} visit
 * @param {{owner?: string, mailbox?: string, kind?: Api.AttentionKind}} [filter]
 */
export async function loadAttention(visit, filter = {}) {
  const page = pageOf(visit, GROUPS);
  const list = await get("/api/v1/attention", { ...filter, ...page });
  const isClear = list.data.length === 0 && list.done && !page.iterator;
  const show = (/** @type {Group[]} */ groups) =>
    groups.map((group) => groupSection(visit, group, filter));
  return {
    groups: list.data,
    /** Nothing is on the list. Only then may a page be green. */
    isClear,
    card: !isClear && card({ title: "Needs attention" }, paged(visit, list, null, show, GROUPS)),
  };
}

/** @type {(visit: Visit, group: Group, filter: Record<string, string>) => Child} */
function groupSection(visit, group, filter) {
  const { kind, cause, title, advice, total, items } = group;
  const query = new URLSearchParams({ ...filter, kind, ...(cause && { cause }) });
  const more = [
    `These are ${count(items.length)} of ${count(total)}, the oldest of which began `,
    relative(group.since),
    ". ",
    h("a", { href: `#/attention?${query}` }, `See all ${count(total)}`),
  ];
  return h(
    "div.attention",
    { "data-key": `${kind} ${cause}`, role: "group", "aria-label": title },
    h("div.title", h("h3", title), severityBadge(group)),
    cause && h("div.cause", folded(`Cause: ${cause}`)),
    h("p.about", advice),
    itemList(visit, items),
    total > items.length && h("p.about", more),
  );
}

/** @param {Group} group */
const severityBadge = ({ severity }) =>
  badge(SEVERITIES[severity].tone, SEVERITIES[severity].label);

/** All the items of one group. @param {Visit} visit */
export async function attentionPage(visit) {
  const { cause, owner, mailbox } = visit.query;
  const kind = /** @type {Api.AttentionKind} */ (visit.query.kind);
  const filter = { kind, cause, owner, mailbox };
  const [groups, list] = await Promise.all([
    get("/api/v1/attention", { ...filter, limit: 1 }),
    get("/api/v1/attention/item", { ...filter, ...pageOf(visit) }),
  ]);
  const trail = [{ label: "Overview", href: "#/" }];
  const group = kind && groups.data.at(0);
  const none = empty("check", "None of these is left", "The overview has anything else.");
  const rows = paged(visit, list, none, (items) => h("div.attention", itemList(visit, items)));
  if (!group) return [heading({ title: "Needs attention", trail }), h("section.card", rows)];
  const title = `${count(group.total)} in all`;
  return [
    heading({ title: group.title, trail, status: severityBadge(group), about: group.advice }),
    card({ title, about: group.cause && `Cause: ${group.cause}` }, rows),
  ];
}

/** @type {(visit: Visit, items: Item[]) => Child} */
function itemList(visit, items) {
  const rows = items.map((item) => {
    const { name, within, href } = subjectOf(item);
    // On the page that an item leads to, the action is already in sight.
    const isElsewhere = href && href !== `#${visit.path}`;
    const notes = [within && h("span", within), h("span", "Began ", relative(item.since))];
    return h(
      "li",
      { "data-key": `${item.kind} ${href} ${name} ${within}` },
      h(
        "div",
        name && (isElsewhere ? h("a.subject", { href }, name) : h("span.subject", name)),
        h("p", sentence(item.detail)),
        h("div.notes", notes),
      ),
      h(
        "div.actions",
        dismissButton(item),
        isElsewhere && h("a.button", { href }, LINKS[item.kind]),
      ),
    );
  });
  return h("ul", rows);
}

/**
 * What an item is about, and the page that has the action which ends it.
 * @type {(item: Item) => {name?: string, within?: string, href?: string}}
 */
function subjectOf({ kind, owner, endpoint, mailbox, destination }) {
  if (destination && owner) {
    return {
      name: destination,
      within: owner.name,
      href: `${hrefOf(owner)}/polling/${destination}`,
    };
  }
  if (endpoint) {
    const href = owner ? `${hrefOf(owner)}/endpoints/${endpoint.id}` : undefined;
    return { name: endpoint.url || endpoint.id, within: owner?.name, href };
  }
  if (owner) {
    return { name: owner.name, within: "Source", href: hrefOf(owner) + (SOURCE_TABS[kind] ?? "") };
  }
  if (mailbox) {
    const { name, side, source } = mailbox;
    const within = source ? `Inbox, from ${source}` : side ? "Outbox" : "Mailbox";
    return { name, within, href: `#/mailboxes/${segment(name)}` };
  }
  return { href: kind === "work_stuck" ? "#/nodes" : undefined };
}

/** For the items that report what is past, which no repair would end. @param {Item} item */
function dismissButton({ kind, owner, endpoint, undelivered }) {
  if (!owner || !can("Administer")) return undefined;
  if (kind === "source_refusing") {
    const path = /** @type {const} */ (
      `${apiOf({ kind: "source", id: owner.id })}/dismiss-refusals`
    );
    const done = "Dismissed, until the source refuses another request.";
    return button("Dismiss", () => post(path).then(() => done));
  }
  const until = undelivered?.lastFailedAt;
  if (kind !== "deliveries_failed" || !endpoint || !until) return undefined;
  return dismissFailuresButton(`${apiOf(owner)}/endpoint/${segment(endpoint.id)}`, endpoint, until);
}

/** @type {(api: EndpointPath, endpoint: {url: string}, until: string) => Child} */
export function dismissFailuresButton(api, endpoint, until) {
  return button("Dismiss", () =>
    ask({
      title: "Take these failures off the list?",
      about: [
        `The deliveries to ${endpoint.url} that had failed by `,
        moment(until),
        " are not sent. They can still be recovered from the endpoint's page.",
      ],
      action: "Dismiss failures",
      submit: () => post(`${api}/dismiss-failures`, { until }).then(() => "Dismissed."),
    }),
  );
}
