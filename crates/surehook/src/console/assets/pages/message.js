// One message: where it stands with each endpoint, what was tried, and what it holds.

import { can, get, post, remove, segment } from "../api/client.js";
import { ask, button, dangerButton } from "../ui/actions.js";
import { copyButton, verbatim } from "../ui/code.js";
import { h } from "../ui/dom.js";
import { count, due, duration, moment, plural, relative, sentence } from "../ui/format.js";
import { callout, card, chips, facts, heading } from "../ui/layout.js";
import { go } from "../ui/router.js";
import { isLastPage, paged, pageOf } from "../ui/table.js";
import { deliverButton, retryButton } from "./endpoint/deliver.js";
import { enable } from "./endpoint/recovery.js";
import { endpointLink, messageLink } from "./links.js";
import { eventRowsCard, replayNote, unhandledTone } from "./mailboxes/event.js";
import { payloadCard } from "./payload.js";
import { outcomeBadge, STATUSES, statusBadge, statusOf } from "./states.js";

/** Most endpoints have missed nothing, so a page of those that have looks at many. */
const ENDPOINTS_PER_PAGE = 100;

const BY_SETTINGS = "By the settings that they have now.";

/** @type {import("./owners.js").OwnerPage} */
export async function messagePage(owner, visit) {
  /** @type {MessagePath} */
  const api = `${owner.api}/msg/${segment(visit.params.message)}`;
  const [explained, missedBy, unwantedBy, attempts, payload] = await Promise.all([
    get(`${api}/explain`),
    get(`${api}/missed-by`, { ...pageOf(visit, "missed"), limit: ENDPOINTS_PER_PAGE }),
    get(`${api}/unwanted-by`, { ...pageOf(visit, "unwanted"), limit: ENDPOINTS_PER_PAGE }),
    get(`${owner.api}/attempt/msg/${segment(visit.params.message)}`, pageOf(visit)),
    payloadCard(api, visit),
  ]);
  const { message, summary, deliveries, done, mailboxes } = explained;
  const worst = Object.entries(STATUSES).find(([status]) =>
    deliveries.some(({ statusText }) => statusText === status),
  );
  const tone = worst?.[1].tone ?? "quiet";
  const standings = [
    deliveries.map((delivery) => standing(owner, message.id, delivery)),
    !done && h("p.hint", `Only the first ${deliveries.length} endpoints are shown.`),
  ];
  return [
    heading({
      title: message.eventType,
      trail: owner.trail,
      about: [h("code", message.id), copyButton("message's id", message.id)],
      actions: can("Administer") && eraseButton(owner, message),
    }),
    callout(
      tone === "bad" ? tone : (unhandledTone(mailboxes) ?? tone),
      summary,
      message.problem && sentence(message.problem.detail),
    ),
    h(
      "div.pair",
      h(
        "div.stack",
        deliveries.length > 0 && card({ title: "Deliveries" }, standings),
        eventRowsCard("Mailboxes", mailboxes),
        missedCard(owner, visit, message, missedBy),
        unwantedCard(owner, visit, unwantedBy),
        unpolledCard(owner, explained.unwantedByDestinations),
        card({ title: "Attempts" }, timeline(visit, message, attempts)),
      ),
      h("div.stack", payload, card({ title: "Details" }, details(message))),
    ),
  ];
}

/** @type {(owner: Owner, messageId: string, delivery: Api.StandingOut) => Child} */
function standing(owner, messageId, delivery) {
  const { endpoint, endpointId, statusText, stage, nextAttemptAt, node, waitingFor } = delivery;
  const name = endpoint ? endpointLink(owner.href, endpoint) : "A deleted endpoint";
  const notes = [
    h("span", attemptsOf(delivery)),
    nextAttemptAt && h("span", "Next attempt ", due(nextAttemptAt)),
    nextAttemptAt &&
      node &&
      can("ViewServer") &&
      h("span", "By ", h("a", { href: "#/nodes" }, h("code", node))),
    waitingFor && h("span", "Behind ", messageLink(owner.href, waitingFor)),
  ];
  const isOwed = !["delivered", "canceled", "scheduled"].includes(stage);
  const all = endpoint && remedies(owner, messageId, endpoint);
  const actions = all && [
    isOwed && deliverButton(owner, endpointId),
    delivery.actions.map((action) => all[action]),
  ];
  return h(
    "article.standing",
    { "data-key": endpointId },
    h("div.title", name, statusBadge(statusText)),
    h("p", delivery.explanation),
    h("p.notes", notes),
    h("div.actions", actions),
  );
}

/** @param {Api.StandingOut} delivery */
function attemptsOf({ attempts, attemptsInAll }) {
  const since = attempts < attemptsInAll ? `, ${count(attempts)} since it was last started` : "";
  return plural(attemptsInAll, "attempt") + since;
}

/** @type {(owner: Owner, visit: Visit, message: Api.MessageOut, list: List<Api.EndpointName>) => Child} */
function missedCard(owner, visit, message, list) {
  /** @param {Api.EndpointName} endpoint */
  const item = (endpoint) =>
    h(
      "article.standing",
      { "data-key": endpoint.id },
      h("div.title", endpointLink(owner.href, endpoint)),
      h(
        "div.actions",
        deliverButton(owner, endpoint.id, { including: message.timestamp }),
        sendButton(owner, message.id, endpoint.id),
      ),
    );
  const items = paged(visit, list, null, (endpoints) => endpoints.map(item), "missed");
  const about = "They want it now, but were disabled, had other filters or did not exist then.";
  return items && card({ title: "Endpoints that never got it", about }, items);
}

/** @type {(owner: Owner, visit: Visit, list: List<Api.UnwantedOut>) => Child} */
function unwantedCard(owner, visit, list) {
  /** @param {Api.UnwantedOut} unwanted */
  const item = ({ endpoint, explanation }) =>
    unwantedItem(endpoint.id, endpointLink(owner.href, endpoint), explanation);
  const items = paged(visit, list, null, (all) => all.map(item), "unwanted");
  return items && card({ title: "Endpoints that do not want it", about: BY_SETTINGS }, items);
}

/** @type {(owner: Owner, destinations: Api.UnwantedByDestinationOut[]) => Child} */
function unpolledCard(owner, destinations) {
  const items = destinations.map(({ id, uid, explanation }) =>
    unwantedItem(id, h("a", { href: `${owner.href}/polling/${id}` }, uid ?? id), explanation),
  );
  const title = "Polling destinations that do not want it";
  return items.length > 0 && card({ title, about: BY_SETTINGS }, items);
}

/** @type {(id: string, link: Child, explanation: string) => Child} */
const unwantedItem = (id, link, explanation) =>
  h("article.standing", { "data-key": id }, h("div.title", link), h("p", explanation));

/** @type {(owner: Owner, messageId: string, endpointId: string, action: "resend" | "skip" | "cancel") => Promise<unknown>} */
const act = (owner, messageId, endpointId, action) =>
  post(`${owner.api}/msg/${segment(messageId)}/endpoint/${segment(endpointId)}/${action}`);

/** @type {(owner: Owner, messageId: string, endpointId: string) => Child} */
function sendButton(owner, messageId, endpointId) {
  const send = () => act(owner, messageId, endpointId, "resend").then(() => "Queued.");
  return can("Resend") && button("Send only this", send);
}

/** @type {(owner: Owner, messageId: string, endpoint: {id: string, url: string}) => Record<Api.Remedy, Child>} */
export function remedies(owner, messageId, { id, url }) {
  /** @type {EndpointPath} */
  const api = `${owner.api}/endpoint/${segment(id)}`;
  const delivery = [h("code", messageId), " to ", h("code", url), ". "];
  const resend = () =>
    act(owner, messageId, id, "resend").then(
      () => `Queued for another attempt.${replayNote({ url })}`,
    );
  const resume = () => post(`${api}/resume`).then(() => "Resumed.");
  const askToEnable = async () => enable({ api, health: await get(`${api}/health`), may: can });
  const skip = () =>
    ask({
      title: "Skip this message?",
      about: [delivery, "The later messages of its key go on without it."],
      action: "Skip message",
      tone: "danger",
      submit: () => act(owner, messageId, id, "skip").then(() => "Skipped."),
    });
  const cancel = () =>
    ask({
      title: "Cancel this delivery?",
      about: [delivery, "No more attempts are made, unless you resend it."],
      action: "Cancel delivery",
      tone: "danger",
      submit: () => act(owner, messageId, id, "cancel").then(() => "Canceled."),
    });
  const manage = can("ManageEndpoint");
  return {
    resend: can("Resend") && button("Resend", resend, { symbol: "retry" }),
    retry: retryButton(owner, id),
    resume: can("Intervene") && button("Resume endpoint", resume, { symbol: "play" }),
    enable: manage && button("Enable endpoint", askToEnable, { symbol: "play" }),
    skip: can("Intervene") && button("Skip", skip),
    cancel: manage && button("Cancel", cancel),
  };
}

/** @type {(visit: Visit, message: Api.MessageOut, attempts: List<Api.AttemptOut>) => Child} */
function timeline(visit, message, attempts) {
  const accepted = h("li.quiet", h("p.line", h("strong", "Accepted"), moment(message.timestamp)));
  const last = isLastPage(visit, attempts);
  return paged(visit, attempts, h("ol.timeline", accepted), (page) =>
    h("ol.timeline", page.map(attemptItem), last && accepted),
  );
}

/** @type {(attempt: Api.AttemptOut, at: number) => Child} */
function attemptItem(attempt, at) {
  const { id, url, timestamp, response, responseDurationMs, triggerType, statusText } = attempt;
  const took = `${duration(responseDurationMs / 1000)}${triggerType ? ", asked for by hand" : ""}`;
  const line = h("summary.line", outcomeBadge(attempt), h("span", took), relative(timestamp));
  const reply = response ? verbatim(response) : h("p.hint", "The reply had no body.");
  const notes = h("p.notes", h("span", url), moment(timestamp), h("code", id));
  const content = h("details", { open: at === 0 }, line, reply, notes);
  return h(`li.attempt.${statusOf(statusText).tone}`, { "data-key": id }, content);
}

/** @param {Api.MessageOut} message */
function details({ eventId, key, sequence, channels, tags, deliverAt, expiresAt, ...message }) {
  return facts({
    Accepted: moment(message.timestamp),
    "Event id": eventId && h("code", eventId),
    Origin: message.origin && h("code", message.origin),
    Key: key && h("code", key),
    Sequence: sequence !== null && String(sequence),
    Channels: channels && chips(channels),
    Tags: tags && chips(tags),
    "Not before": deliverAt && moment(deliverAt),
    Expires: expiresAt && moment(expiresAt),
    Headers: message.headers && headerChips(message.headers),
  });
}

/** @param {Record<string, string>} headers */
export const headerChips = (headers) => chips(Object.entries(headers).map((it) => it.join(": ")));

/** @type {(owner: Owner, message: Api.MessageOut) => Child} */
function eraseButton(owner, { id, eventType }) {
  return dangerButton("Erase payload", {
    title: "Erase this payload?",
    about: [
      [`${eventType}, `, h("code", id), ". The replies to it go too. "],
      "Pending deliveries are canceled, and it can never be resent.",
    ],
    action: "Erase payload",
    async submit() {
      await remove(`${owner.api}/msg/${segment(id)}/content`);
      go(`${owner.href}/messages`);
      return "The payload is erased.";
    },
  });
}
