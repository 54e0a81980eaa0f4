// The API's states, in plain words.

import { badge } from "../ui/layout.js";

/** @typedef {{tone: Tone, label: string, headline: string, meaning: string}} Wording */

/** @typedef {"tooNew" | "noProxy" | "blocked" | "failed" | "behind" | "retrying" | "unproven"} Trouble */

/** @type {Record<Api.HealthState | Trouble, Wording>} */
const STATES = {
  healthy: {
    tone: "good",
    label: "Healthy",
    headline: "Messages are sent as they come",
    meaning: "",
  },
  tooNew: {
    tone: "warn",
    label: "Needs a newer node",
    headline: "This node does not know all its settings",
    meaning: "Its messages are kept, and only a node of a newer version sends them.",
  },
  noProxy: {
    tone: "warn",
    label: "Waiting",
    headline: "The sender's proxy is down",
    meaning: "Messages are kept, use up no attempts, and go when it is back.",
  },
  failed: {
    tone: "warn",
    label: "Has failures",
    headline: "Some deliveries have failed for good",
    meaning: "They are not retried. Once the receiver works, deliver everything.",
  },
  behind: {
    tone: "warn",
    label: "Behind",
    headline: "Deliveries have waited for over an hour",
    meaning: "Either they keep failing, or the endpoint's limits are too low for them.",
  },
  unproven: {
    tone: "quiet",
    label: "Last attempt failed",
    headline: "The latest attempt failed",
    meaning: "Nothing is waiting. A test event shows whether the receiver works again.",
  },
  retrying: {
    tone: "warn",
    label: "Retrying",
    headline: "Attempts are failing",
    meaning: "Messages are still sent, and retried as far as the retry policy allows.",
  },
  blocked: {
    tone: "warn",
    label: "Blocked",
    headline: "Some keys are blocked",
    meaning: "A message has failed for good, and the later ones of its key wait behind it.",
  },
  throttled: {
    tone: "warn",
    label: "Throttled",
    headline: "The receiver has asked for fewer requests",
    meaning: "The rate goes up again by itself.",
  },
  open: {
    tone: "bad",
    label: "Failing",
    headline: "Delivery has stopped, because attempts keep failing",
    meaning: "Messages wait and use up no attempts. The backlog leaves once a probe gets through.",
  },
  probing: {
    tone: "bad",
    label: "Probing",
    headline: "A probe is finding out whether delivery works again",
    meaning: "The backlog leaves if it gets through.",
  },
  recovering: {
    tone: "info",
    label: "Recovering",
    headline: "The backlog is leaving",
    meaning: "The rate doubles each second, so that the receiver is not flooded.",
  },
  paused: {
    tone: "quiet",
    label: "Paused",
    headline: "Delivery is paused",
    meaning: "New messages are collected, and sent when you resume.",
  },
  disabled: {
    tone: "quiet",
    label: "Disabled",
    headline: "This endpoint is disabled",
    meaning: "It gets no new messages. When you enable it, it can be sent those that it missed.",
  },
};

/**
 * The API calls an endpoint healthy until something holds it back. Here it is so only if it is not
 * on the list of what needs attention, and its troubles come in that list's order.
 * @param {Api.Health} health
 */
export function wording(health) {
  const { state } = health;
  if (state === "paused" || state === "disabled") return STATES[state];
  if (health.needsNewerNode) return STATES.tooNew;
  if (health.waitsForProxy) return STATES.noProxy;
  if (state !== "healthy") return STATES[state];
  if (health.blockedKeys > 0) return STATES.blocked;
  if (health.lastFailedAt) return STATES.failed;
  if (health.behindSince) return STATES.behind;
  if (!health.reason) return STATES.healthy;
  return health.backlog > 0 ? STATES.retrying : STATES.unproven;
}

/** @param {Api.Health} health */
export const healthBadge = (health) => badge(wording(health).tone, wording(health).label);

/** `number` is the API's. @type {Record<ShownStatus, {tone: Tone, label: string, number: Api.StatusNumber}>} */
export const STATUSES = {
  fail: { tone: "bad", label: "Failed", number: 2 },
  pending: { tone: "warn", label: "Pending", number: 1 },
  success: { tone: "good", label: "Delivered", number: 0 },
  canceled: { tone: "quiet", label: "Canceled", number: 4 },
};

/** @param {Api.Status} status */
export const statusOf = (status) => STATUSES[status === "sending" ? "pending" : status];

/** @param {Api.Status} status */
export const statusBadge = (status) => badge(statusOf(status).tone, statusOf(status).label);

const FAULTS = {
  blocked: "Address refused",
  dns: "DNS error",
  connect: "No connection",
  tls: "TLS error",
  timeout: "Timeout",
  network: "Broken connection",
  token: "No OAuth token",
  script: "Script failed",
};

/** @param {Api.AttemptOut} attempt */
export function outcomeBadge({ statusText, errorKind, responseStatusCode, canceledByScript }) {
  if (canceledByScript) return badge(statusOf(statusText).tone, "Canceled by script");
  const outcome = errorKind ? FAULTS[errorKind] : `HTTP ${responseStatusCode}`;
  return badge(statusOf(statusText).tone, outcome);
}
