// The API's states, in plain words.

import { badge } from "../ui/layout.js";

/** @typedef {{tone: Tone, label: string, headline: string, meaning: string}} Wording */

/** @type {Record<Api.HealthState | "blocked" | "unsteady", Wording>} */
const STATES = {
  healthy: {
    tone: "good",
    label: "Healthy",
    headline: "Messages are sent as they come",
    meaning: "",
  },
  unsteady: {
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
    headline: "Delivery has stopped, because the receiver keeps failing",
    meaning: "Messages wait and use up no attempts. The backlog leaves once a probe gets through.",
  },
  probing: {
    tone: "bad",
    label: "Probing",
    headline: "A probe is finding out whether the receiver is back",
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

/** The API calls an endpoint healthy until something holds it back. @param {Api.Health} health */
export function wording({ state, reason, blockedKeys }) {
  if (state !== "healthy") return STATES[state];
  return blockedKeys > 0 ? STATES.blocked : reason ? STATES.unsteady : STATES.healthy;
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
};

/** @param {Api.AttemptOut} attempt */
export function outcomeBadge({ statusText, errorKind, responseStatusCode }) {
  const outcome = errorKind ? FAULTS[errorKind] : `HTTP ${responseStatusCode}`;
  return badge(statusOf(statusText).tone, outcome);
}
