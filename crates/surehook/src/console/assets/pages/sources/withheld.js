// Events that passed verification and were not forwarded.

import { can, get, post, remove, segment } from "../../api/client.js";
import { button, dangerButton } from "../../ui/actions.js";
import { h } from "../../ui/dom.js";
import { plural, relative, sentence } from "../../ui/format.js";
import { card, empty, twoLines } from "../../ui/layout.js";
import { paged, pageOf, table } from "../../ui/table.js";
import { gapsCard, gapsPage } from "../gaps.js";
import { messageLink } from "../links.js";
import { headerChips } from "../message.js";

/** @type {import("./index.js").Tab} */
export async function withheldTab(owner, visit) {
  const { api } = owner;
  const [gaps, withheld, duplicates] = await Promise.all([
    get(`${api}/gap`, gapsPage(visit)),
    get(`${api}/withheld`, { ...pageOf(visit), with_content: false }),
    get(`${api}/duplicate`, pageOf(visit, "duplicates")),
  ]);
  const next = "An event that may be a replay, or would break its key's order, waits here.";
  const none = empty("check", "No event is withheld", next);
  return [
    gapsCard(visit, gaps, ({ key }, missing) => post(`${api}/gap/skip`, { key, ...missing })),
    card(
      { title: "Withheld events" },
      paged(visit, withheld, none, (page) => withheldTable(owner, page)),
    ),
    duplicatesCard(owner, visit, duplicates),
  ];
}

/** The problems that an event is forwarded with. */
const HARMLESS = ["no-event-id", "bad-type", "no-key"];

/** Any other withheld event waits behind a gap. @param {Api.MessageOut} message */
const awaitsDecision = ({ problem }) =>
  Boolean(problem && (problem.sameBodyAs || !HARMLESS.includes(problem.reason)));

/** @type {(href: string, message: Api.MessageOut) => Child} */
function cause(href, message) {
  const { problem, headers } = message;
  if (!problem || !awaitsDecision(message)) return "It waits behind a gap.";
  if (!problem.sameBodyAs) return sentence(problem.detail);
  const original = messageLink(href, problem.sameBodyAs, "an earlier event");
  return [
    h("p", "It may be a replay: it has the signed content of ", original, "."),
    headerChips(headers ?? {}),
  ];
}

/** @type {(owner: SourceOwner, messages: Api.MessageOut[]) => Child} */
function withheldTable({ api, href }, messages) {
  return table(messages, ({ id }) => id, {
    Message: ({ id, eventType }) => twoLines(messageLink(href, id, eventType), h("code", id)),
    Key: ({ key, sequence }) =>
      key && twoLines(h("code", key), sequence !== null && `number ${sequence}`),
    Cause: (message) => cause(href, message),
    "Received.number": ({ timestamp }) => relative(timestamp),
    ".buttons": (message) =>
      can("Administer") &&
      awaitsDecision(message) && [
        button("Release", async () => {
          await post(`${api}/withheld/${segment(message.id)}/release`);
          return whereTo(api, message.id, "Released");
        }),
        dangerButton("Dismiss", {
          title: "Dismiss this event?",
          about: [
            [`${message.eventType}, `, h("code", message.id), ". "],
            "It stays in the history, and is not forwarded.",
          ],
          action: "Dismiss event",
          submit: () => remove(`${api}/withheld/${segment(message.id)}`).then(() => "Dismissed."),
        }),
      ],
  });
}

/**
 * Says where an event has gone, which may be nowhere.
 * @type {(api: SourceOwner["api"], messageId: string, done: string) => Promise<string | Note>}
 */
async function whereTo(api, messageId, done) {
  const explained = await get(`${api}/msg/${segment(messageId)}/explain`).catch(() => undefined);
  if (!explained) return `${done}.`;
  if (explained.deliveries.length > 0 || explained.fanningOut)
    return `${done}. ${explained.summary}`;
  const advice = "It is stored, and an endpoint's page can send it later.";
  return {
    tone: "warn",
    text: `${done}, but not forwarded: no enabled endpoint wants it. ${advice}`,
  };
}

/** @type {(owner: SourceOwner, visit: Visit, page: List<Api.DuplicateOut>) => Child} */
function duplicatesCard({ api, href, source }, visit, page) {
  /** @param {Api.DuplicateOut[]} duplicates */
  const rows = (duplicates) =>
    table(duplicates, ({ id }) => id, {
      "Event type": ({ eventType }) => eventType,
      "Same body as": ({ msgId }) => messageLink(href, msgId),
      Headers: ({ headers }) => headerChips(headers),
      "Received.number": ({ timestamp }) => relative(timestamp),
      ".buttons": ({ id }) =>
        can("Administer") &&
        button("Let through", async () => {
          const message = await post(`${api}/duplicate/${segment(id)}/release`);
          return whereTo(api, message.id, "Let through");
        }),
    });
  const total = `${plural(source.duplicates, "repeat was", "repeats were")} not forwarded.`;
  const doubt = "These had no id, only an earlier event's body, so they may be new.";
  const about = page.data.length > 0 ? `${total} ${doubt}` : total;
  return card({ title: "Duplicates", about }, paged(visit, page, null, rows, "duplicates"));
}
