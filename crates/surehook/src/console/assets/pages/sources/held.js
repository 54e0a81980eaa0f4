// Events that passed verification and were not forwarded.

import { get, post, remove, segment } from "../../api/client.js";
import { button, dangerButton } from "../../ui/actions.js";
import { h } from "../../ui/dom.js";
import { plural, relative, sentence } from "../../ui/format.js";
import { card, empty, twoLines } from "../../ui/layout.js";
import { withQuery } from "../../ui/router.js";
import { paged, pageOf, table } from "../../ui/table.js";
import { gapsCard } from "../gaps.js";
import { messageLink } from "../links.js";
import { headerChips } from "../message.js";

/** @type {import("./index.js").Tab} */
export async function heldTab(owner, visit) {
  const { api } = owner;
  const [gaps, withheld, duplicates] = await Promise.all([
    get(`${api}/gap`),
    get(`${api}/withheld`, { ...pageOf(visit), with_content: false }),
    get(`${api}/duplicate`, { iterator: visit.query.duplicates }),
  ]);
  const next = "An event that may be a replay, or would break its key's order, waits here.";
  const none = empty("check", "No event is held back", next);
  return [
    gapsCard(gaps.data, ({ key }, missing) => post(`${api}/gap/skip`, { key, ...missing })),
    card(
      { title: "Held events" },
      paged(visit, withheld, none, (page) => heldTable(owner, page)),
    ),
    duplicatesCard(owner, visit, duplicates),
  ];
}

/** The problems that an event is forwarded with. */
const HARMLESS = ["no-event-id", "bad-type", "no-key"];

/** Any other held event waits behind a gap. @param {Api.MessageOut} message */
const awaitsDecision = ({ problem }) =>
  Boolean(problem && (problem.sameBodyAs || !HARMLESS.includes(problem.reason)));

/** @type {(href: string, message: Api.MessageOut) => Child} */
function cause(href, message) {
  const { problem, headers } = message;
  if (!problem || !awaitsDecision(message)) return "It waits behind a gap.";
  if (!problem.sameBodyAs) return sentence(problem.detail);
  const original = messageLink(href, problem.sameBodyAs, "an earlier event");
  return [
    h("p", "It may be a replay: it has the body of ", original, "."),
    headerChips(headers ?? {}),
  ];
}

/** @type {(owner: SourceOwner, messages: Api.MessageOut[]) => Child} */
function heldTable({ api, href }, messages) {
  return table(messages, ({ id }) => id, {
    Message: ({ id, eventType }) => twoLines(messageLink(href, id, eventType), h("code", id)),
    Key: ({ key, sequence }) =>
      key && twoLines(h("code", key), sequence !== null && `number ${sequence}`),
    Cause: (message) => cause(href, message),
    "Received.number": ({ timestamp }) => relative(timestamp),
    ".buttons": (message) =>
      awaitsDecision(message) && [
        button("Forward", () =>
          post(`${api}/withheld/${segment(message.id)}/release`).then(() => "Released."),
        ),
        dangerButton("Discard", {
          title: "Discard this event?",
          about: "It stays in the history, and is not forwarded.",
          action: "Discard event",
          submit: () => remove(`${api}/withheld/${segment(message.id)}`).then(() => "Discarded."),
        }),
      ],
  });
}

/** @type {(owner: SourceOwner, visit: Visit, page: List<Api.DuplicateOut>) => Child} */
function duplicatesCard({ api, href, source }, { query }, page) {
  const list = table(page.data, ({ id }) => id, {
    "Event type": ({ eventType }) => eventType,
    "Same body as": ({ msgId }) => messageLink(href, msgId),
    Headers: ({ headers }) => headerChips(headers),
    "Received.number": ({ timestamp }) => relative(timestamp),
    ".buttons": ({ id }) =>
      button("Let through", () =>
        post(`${api}/duplicate/${segment(id)}/release`).then(() => "Let through."),
      ),
  });
  const total = `${plural(source.duplicates, "repeat was", "repeats were")} not forwarded.`;
  const doubt = "These had no id, only an earlier event's body, so they may be new.";
  const any = page.data.length > 0;
  const links = [
    query.duplicates && h("a.button", { href: withQuery({ duplicates: undefined }) }, "Newest"),
    !page.done && h("a.button", { href: withQuery({ duplicates: page.iterator }) }, "Older"),
  ];
  const pager =
    links.some(Boolean) && h("nav.pager", { "aria-label": "Pages of duplicates" }, links);
  return card(
    { title: "Duplicates", about: any ? `${total} ${doubt}` : total },
    any && list,
    pager,
  );
}
