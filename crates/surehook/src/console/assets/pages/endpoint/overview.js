// How an endpoint is doing, why, and the one action that gets it going again.

/** @import { Subject, Tab } from "./index.js" */
import { get, post, segment } from "../../api/client.js";
import { button } from "../../ui/actions.js";
import { verbatim } from "../../ui/code.js";
import { h } from "../../ui/dom.js";
import { count, due, duration, plural, relative, sentence } from "../../ui/format.js";
import { callout, card, empty, facts } from "../../ui/layout.js";
import { paged, pageOf, table } from "../../ui/table.js";
import { loadActivity } from "../activity.js";
import { dismissFailuresButton } from "../attention.js";
import { messageLink } from "../links.js";
import { remedies } from "../message.js";
import { outcomeBadge, wording } from "../states.js";
import { retryButton } from "./deliver.js";
import { enable, recoveryCard } from "./recovery.js";

/** @type {Tab} */
export async function overviewTab(subject, visit) {
  const { owner, endpoint, health, api } = subject;
  const query = { ...pageOf(visit), limit: 10, with_msg: true, with_content: false };
  const undelivered = await get(`${api}/undelivered`);
  const [state, blocked, recovery, activity, attempts] = await Promise.all([
    stateCallout(subject, undelivered),
    health.blockedKeys > 0 && blockedKeys(subject, visit),
    recoveryCard(subject, visit, undelivered),
    loadActivity(api, visit),
    get(`${owner.api}/attempt/endpoint/${segment(endpoint.id)}`, query),
  ]);
  return [
    state,
    endpoint.runsScript && scriptCallout(subject),
    blocked,
    recovery,
    h("div.toolbar", h("h2", "Activity"), activity.periods),
    activity.figures(health),
    h("div.pair", activity.throughput, activity.latency),
    attemptsCard(owner, visit, attempts),
  ];
}

/** @type {(subject: Subject, undelivered: Api.UndeliveredOut) => Promise<Child>} */
async function stateCallout(subject, { missed }) {
  const { state, reason, since, backlog, nextAttemptAt, lastFailedAt, behindSince } =
    subject.health;
  const { tone, headline, meaning } = wording(subject.health);
  if (tone === "good" && missed.count > 0) {
    const advice = "New ones are sent as they come. “Deliver everything” sends the others.";
    return callout("info", "It has missed some messages", advice);
  }
  const isFailing = reason && state !== "paused" && !subject.health.waitsForProxy;
  const failure = isFailing && (await latestFailure(subject));
  const details = facts({
    Cause: reason && sentence(reason),
    Since: since && relative(since),
    "Behind since": behindSince && relative(behindSince),
    "Last failed for good": lastFailedAt && relative(lastFailedAt),
    Waiting: backlog > 0 && plural(backlog, "message"),
    [state === "open" ? "Next probe" : "Next attempt"]: nextAttemptAt
      ? due(nextAttemptAt)
      : state === "open" && "None until a message is due",
    "Latest reply": failure && verbatim(failure),
  });
  return callout(tone, headline, meaning, remedy(subject), details);
}

/** @param {Subject} subject */
function scriptCallout({ owner, endpoint }) {
  const href = `${owner.href}/endpoints/${endpoint.id}/transformation`;
  const meaning = "What the receiver gets may differ from the messages shown here.";
  const link = h("a", { href }, "See the script");
  return callout("info", "A script changes its requests", meaning, link);
}

/** @param {Subject} subject */
async function latestFailure({ owner, endpoint }) {
  const { data } = await get(`${owner.api}/attempt/endpoint/${segment(endpoint.id)}`, { limit: 1 });
  return data.find(({ statusText }) => statusText === "fail")?.response;
}

/** @param {Subject} subject */
function remedy(subject) {
  const { owner, endpoint, health, api, may } = subject;
  const look = /** @type {const} */ ({ symbol: "play", tone: "primary" });
  const resume = () => post(`${api}/resume`).then(() => "Resumed.");
  switch (health.state) {
    case "paused":
      return may("Intervene") && button("Resume", resume, look);
    case "disabled":
      return may("ManageEndpoint") && button("Enable", () => enable(subject), look);
    case "open":
    case "throttled":
      return retryButton(owner, endpoint.id);
    case "healthy": {
      const { reason, backlog, behindSince, blockedKeys, lastFailedAt } = health;
      const canDismiss = may("Administer") && lastFailedAt && blockedKeys === 0;
      const buttons = [
        (reason || behindSince) && backlog > 0 && retryButton(owner, endpoint.id),
        canDismiss && dismissFailuresButton(api, endpoint, lastFailedAt),
      ];
      return !health.needsNewerNode && buttons.some(Boolean) && buttons;
    }
    default:
      return undefined;
  }
}

/** @type {(subject: Subject, visit: Visit) => Promise<Child>} */
async function blockedKeys({ owner, endpoint, api }, visit) {
  const list = await get(`${api}/blocked`, pageOf(visit, "blocked"));
  /** @param {Api.BlockedKeyOut[]} keys */
  const rows = (keys) =>
    table(keys, ({ msgId }) => msgId, {
      Key: ({ key, msgId }) => messageLink(owner.href, msgId, key),
      "Failed at.number": ({ sequence }) => `number ${sequence}`,
      "Waiting.number": ({ waiting }) => count(waiting),
      ".buttons": ({ msgId }) => {
        const { resend, skip } = remedies(owner, msgId, endpoint);
        return [resend, skip];
      },
    });
  const about = "Resend or skip the message that failed, and its key goes on.";
  return card({ title: "Blocked keys", about }, paged(visit, list, null, rows, "blocked"));
}

/** @type {(owner: Owner, visit: Visit, attempts: List<Api.AttemptOut>) => Child} */
function attemptsCard(owner, visit, attempts) {
  const none = empty("send", "No attempts yet", "A test event shows whether the receiver answers.");
  const rows = paged(visit, attempts, none, (page) =>
    table(page, ({ id }) => id, {
      Message: ({ msgId, msg }) => messageLink(owner.href, msgId, msg?.eventType),
      Id: ({ msgId }) => h("code", msgId),
      Outcome: outcomeBadge,
      "Took.number": ({ responseDurationMs }) => duration(responseDurationMs / 1000),
      "Sent.number": ({ timestamp }) => relative(timestamp),
    }),
  );
  return card({ title: "Latest attempts" }, rows);
}
