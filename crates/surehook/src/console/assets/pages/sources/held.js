// Events that passed verification and were not forwarded.

import { get, post, remove } from "../../api/client.js";
import { button, dangerButton } from "../../ui/actions.js";
import { h } from "../../ui/dom.js";
import { plural, relative, sentence } from "../../ui/format.js";
import { card, empty, twoLines } from "../../ui/layout.js";
import { paged, pageOf, table } from "../../ui/table.js";
import { gapsCard } from "../gaps.js";
import { headerChips } from "../message.js";
import { messageLink } from "../places.js";

/** @type {import("./index.js").Tab} */
export async function heldTab(owner, visit) {
  const { api } = owner;
  /** @type {[Api.List<Api.Gap>, Api.List<Api.Message>, Api.List<Api.Duplicate>]} */
  const [gaps, withheld, duplicates] = await Promise.all([
    get(`${api}/gap`),
    get(`${api}/withheld`, { ...pageOf(visit), with_content: false }),
    get(`${api}/duplicate`),
  ]);
  const next = "An event that would break its key's order waits here, until you decide.";
  const none = empty("check", "No event is held back", next);
  return [
    gapsCard(gaps.data, ({ key }) => post(`${api}/gap/skip`, { key })),
    card(
      { title: "Held events" },
      paged(visit, withheld, none, (page) => heldTable(owner, page)),
    ),
    duplicatesCard(owner, duplicates.data),
  ];
}

/** @type {(owner: Owner, messages: Api.Message[]) => Child} */
function heldTable({ api, href }, messages) {
  return table(messages, ({ id }) => id, {
    Message: ({ id, eventType }) => twoLines(messageLink(href, id, eventType), h("code", id)),
    Key: ({ key, sequence }) =>
      key && twoLines(h("code", key), sequence !== null && `number ${sequence}`),
    Cause: ({ problem }) => sentence(problem?.detail ?? "it waits behind a gap"),
    "Received.number": ({ timestamp }) => relative(timestamp),
    ".buttons": ({ id, problem }) =>
      problem && [
        button("Forward", () => post(`${api}/withheld/${id}/release`).then(() => "Forwarded.")),
        dangerButton("Discard", {
          title: "Discard this event?",
          about: "It is never forwarded.",
          action: "Discard event",
          submit: () => remove(`${api}/withheld/${id}`).then(() => "Discarded."),
        }),
      ],
  });
}

/** @type {(owner: Owner & {source: Api.Source}, duplicates: Api.Duplicate[]) => Child} */
function duplicatesCard({ api, href, source }, duplicates) {
  const list = table(duplicates, ({ id }) => id, {
    "Event type": ({ eventType }) => eventType,
    "Same body as": ({ msgId }) => messageLink(href, msgId),
    Headers: ({ headers }) => headerChips(headers),
    "Received.number": ({ timestamp }) => relative(timestamp),
    ".buttons": ({ id }) =>
      button("Let through", () =>
        post(`${api}/duplicate/${id}/release`).then(() => "Let through."),
      ),
  });
  const dropped = `${plural(source.duplicates, "repeat was", "repeats were")} dropped.`;
  const doubt = "These had no id, only an earlier event's body, so they may be new.";
  const any = duplicates.length > 0;
  return card({ title: "Duplicates", about: any ? `${dropped} ${doubt}` : dropped }, any && list);
}
