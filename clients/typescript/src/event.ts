/** An inbox row, and how a worker claims one. */

import { type Queryable, result } from "./database.js";
import { Park } from "./failure.js";
import { UTF8 } from "./values.js";

/** The type of the event which says that a request got no reply in time. */
export const TIMEOUT = "surehook.request.timeout";

/** An inbox row, as its handler sees it. */
export interface Event<Payload = unknown> {
  /** The row's id, which `surehook mailbox` takes. */
  readonly id: string;
  readonly source: string;
  /** Where the event came from. Its id, and its key's numbers, are unique only there. */
  readonly origin: string | null;
  readonly eventId: string;
  readonly eventType: string;
  /** The body, parsed. If it is not JSON it never will be, so reading this parks the row. */
  readonly payload: Payload;
  /** The payload, byte for byte. */
  readonly body: Buffer;
  readonly contentType: string;
  readonly key: string | null;
  readonly sequence: bigint | null;
  /** Counts from 1. */
  readonly attempt: number;
  /** The same in every attempt. Pass it to services outside the database. */
  readonly idempotencyKey: string;
  readonly kind: "event" | "request" | "reply" | "late_reply" | "timeout";
  /** The id of the request that this is, answers or times out. */
  readonly correlationId: string | null;
  readonly replyTo: string | null;
  readonly deadline: Date | null;
  readonly receivedAt: Date;
  /** The W3C trace context that the event was published in. */
  readonly traceparent: string | null;
}

export interface Claim {
  token: string;
  event: Event;
}

// As one JSON text, the row does not depend on the type parsers that a program has given pg.
const CLAIM = `SELECT json_build_object(
    'token', token, 'id', id::text, 'source', source, 'origin', origin, 'eventId', event_id,
    'eventType', event_type, 'body', encode(body, 'base64'), 'contentType', content_type,
    'key', key, 'sequence', sequence::text, 'attempt', attempt, 'idempotencyKey', idempotency_key,
    'kind', kind, 'correlationId', correlation_id, 'replyTo', reply_to, 'deadline', deadline,
    'receivedAt', received_at, 'traceparent', traceparent
  )::text AS result FROM surehook._claim_for_worker($1, $2)`;

export async function claim(
  database: Queryable,
  source: string,
  leaseMs: number,
): Promise<Claim | undefined> {
  const text = await result(database, CLAIM, [source, leaseMs / 1000]);
  if (!text) return undefined;
  const { token, ...row } = JSON.parse(text);
  const body = Buffer.from(row.body, "base64");
  const event: Event = {
    ...row,
    body,
    sequence: row.sequence === null ? null : BigInt(row.sequence),
    deadline: row.deadline === null ? null : new Date(row.deadline),
    receivedAt: new Date(row.receivedAt),
  };
  // It is not enumerable, so that logging an event does not park it.
  let payload: unknown;
  Object.defineProperty(event, "payload", { get: () => (payload ??= parse(body)) });
  return { token, event };
}

function parse(body: Buffer): unknown {
  try {
    return JSON.parse(UTF8.decode(body));
  } catch (error) {
    throw new Park(`the payload is not JSON: ${error}`);
  }
}
