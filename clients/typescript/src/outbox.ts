/** Writing events, requests and replies to the outbox, in the caller's transaction. */

import { type Arguments, call, callInTransaction, type Queryable } from "./database.js";
import type { Event } from "./event.js";
import {
  duration,
  instant,
  type Name,
  name,
  names,
  optionalName,
  payloadText,
  refuseUnknown,
} from "./values.js";

export interface ReplyOptions {
  /** Up to five labels to search its message by, on a Surehook server. */
  tags?: Name | readonly Name[];
  /** The publisher's W3C trace context, which the handler gets. */
  traceparent?: string | null;
}

interface SendOptions extends ReplyOptions {
  /** The object that the event is about. A key's events are numbered, and sent in order. */
  key?: Name | null;
  /** Publishes even outside a transaction, for an event that belongs with no other change. */
  allowAutocommit?: boolean;
}

export interface PublishOptions extends SendOptions {
  /** Your own id, in place of a new UUID. Publishing it to the same app again does nothing. */
  eventId?: Name | null;
  /** Which of the application's endpoints get it, on a Surehook server. */
  channels?: Name | readonly Name[];
  /** The event is not delivered before then. */
  deliverAt?: Date;
}

export interface RequestOptions extends SendOptions {
  /** A route that the other side has allowed, and the source in which a timeout arrives. */
  replyTo: string;
  timeoutMs: number;
}

/**
 * Adds an event to the outbox, and gives its id. It is sent if the transaction commits.
 * A string or bytes arrive byte for byte, and any other payload is written as JSON.
 */
export async function publish(
  database: Queryable,
  app: Name,
  eventType: string,
  payload: unknown,
  options: PublishOptions = {},
): Promise<string> {
  const { eventId, channels, deliverAt, ...rest } = options;
  return send(database, "publish", app, eventType, payload, rest, {
    event_id: ["text", optionalName("eventId", eventId)],
    channels: ["text[]", names("channels", channels)],
    deliver_at: ["timestamptz", instant("deliverAt", deliverAt)],
  });
}

/** Publishes an event that expects one reply, and gives the `correlationId` of its outcome. */
export async function request(
  database: Queryable,
  app: Name,
  eventType: string,
  payload: unknown,
  options: RequestOptions,
): Promise<string> {
  const { replyTo, timeoutMs, ...rest } = options;
  return send(database, "request", app, eventType, payload, rest, {
    reply_to: ["text", name("replyTo", replyTo)],
    deadline: ["interval from now", `${Math.ceil(duration("timeoutMs", timeoutMs, 365))} ms`],
  });
}

/**
 * Answers the request that is being handled, once, and gives the reply's id. It gives null if the
 * request is being reprocessed, and was answered before.
 */
export async function reply(
  database: Queryable,
  asked: Event,
  eventType: string,
  payload: unknown,
  options: ReplyOptions = {},
): Promise<string | null> {
  const args = content(eventType, payload, options);
  return callInTransaction(database, "reply", { id: ["bigint", asked.id], ...args });
}

/** Locks keys until the transaction ends. Call it first if you publish to several keys. */
export async function lock(database: Queryable, keys: readonly Name[]): Promise<void> {
  await callInTransaction(database, "lock", { keys: ["text[]", names("keys", keys)] });
}

async function send(
  database: Queryable,
  sqlFunction: string,
  app: Name,
  eventType: string,
  payload: unknown,
  { key, allowAutocommit, ...rest }: SendOptions,
  more: Arguments,
): Promise<string> {
  const id = await (allowAutocommit ? call : callInTransaction)(database, sqlFunction, {
    app: ["text", name("app", app)],
    key: ["text", optionalName("key", key)],
    ...content(eventType, payload, rest),
    ...more,
  });
  return id as string;
}

function content(eventType: string, payload: unknown, options: ReplyOptions): Arguments {
  const { tags, traceparent, ...rest } = options;
  refuseUnknown(rest);
  return {
    event_type: ["text", name("eventType", eventType)],
    payload: ["text", payloadText(payload)],
    tags: ["text[]", names("tags", tags)],
    traceparent: ["text", traceparent || undefined],
  };
}
