/** Helpers for your tests, against a real PostgreSQL with the mailbox installed. */

import { randomUUID } from "node:crypto";
import { store } from "./arrival.js";
import { type Queryable, result } from "./database.js";
import type { Event } from "./event.js";
import { type Name, optionalName, payloadText, refuseUnknown } from "./values.js";
import { NEW_SLOT, type Worker } from "./worker.js";

/** An outbox row. */
export interface Published {
  app: string;
  eventId: string;
  eventType: string;
  /** The payload, parsed, or undefined if it is not JSON. */
  payload: unknown;
  /** The payload, exactly as it is sent. */
  text: string;
  key: string | null;
  sequence: number | null;
  channels: string[];
  tags: string[];
  deliverAt: Date | null;
  correlationId: string | null;
  replyTo: string | null;
  traceparent: string | null;
}

export interface DeliverOptions {
  eventId?: Name;
  key?: Name;
  sequence?: number | bigint;
  /** Without `replyTo`, this makes the event the reply to that request. */
  correlationId?: string;
  /** This makes the event a request. */
  replyTo?: string;
  traceparent?: string;
}

/** What the outbox holds, oldest first. It includes the uncommitted rows of this connection. */
export async function published(database: Queryable, eventType?: string): Promise<Published[]> {
  const sql = `SELECT json_agg(json_build_object(
      'app', app, 'eventId', event_id, 'eventType', event_type, 'text', payload, 'key', key,
      'sequence', sequence, 'channels', coalesce(channels, '{}'), 'tags', coalesce(tags, '{}'),
      'deliverAt', deliver_at, 'correlationId', correlation_id, 'replyTo', reply_to,
      'traceparent', traceparent
    ) ORDER BY id)::text AS result
    FROM surehook.outbox WHERE event_type = coalesce($1::text, event_type)`;
  const rows: Published[] = JSON.parse((await result(database, sql, [eventType ?? null])) ?? "[]");
  return rows.map((row) => ({
    ...row,
    payload: parseIfJson(row.text),
    deliverAt: row.deliverAt && new Date(row.deliverAt),
  }));
}

function parseIfJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Puts an event in the inbox. Gives false if the source has seen its id. */
export async function deliver(
  database: Queryable,
  source: string,
  eventType: string,
  payload: unknown,
  { eventId, key, sequence, correlationId, replyTo, traceparent, ...rest }: DeliverOptions = {},
): Promise<boolean> {
  refuseUnknown(rest);
  return store(database, source, {
    eventId: optionalName("eventId", eventId) ?? randomUUID(),
    eventType,
    body: payload instanceof Uint8Array ? payload : Buffer.from(payloadText(payload)),
    key: optionalName("key", key),
    sequence: optionalName("sequence", sequence),
    correlationId,
    replyTo,
    traceparent,
  });
}

/**
 * Runs a worker's handlers until no row is due, and gives the handled events. A failure is recorded
 * as usual, and then thrown unless `throwErrors` is false.
 */
export async function drain(worker: Worker, { throwErrors = true } = {}): Promise<Event[]> {
  const handled: Event[] = [];
  const slot = worker[NEW_SLOT]();
  try {
    for (let claim = await slot.claim(); claim; claim = await slot.claim()) {
      const failure = await slot.handle(claim);
      if (!failure) handled.push(claim.event);
      else if (throwErrors) throw failure.error;
    }
  } finally {
    slot.close();
  }
  return handled;
}

/** Deletes every event, and forgets ids and keys' numbers. Settings and reply routes stay. */
export async function reset(database: Queryable): Promise<void> {
  await result(
    database,
    `DO $$
    DECLARE
      name text;
    BEGIN
      FOR name IN
        SELECT tablename FROM pg_tables WHERE schemaname = 'surehook'
        AND tablename NOT IN ('identity', 'binding', 'inbox_sources', 'reply_routes')
      LOOP
        EXECUTE 'DELETE FROM surehook.' || quote_ident(name);
      END LOOP;
    END $$`,
  );
}
