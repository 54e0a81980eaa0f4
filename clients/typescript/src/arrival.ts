/** Writing an event to the inbox. */

import { call, type Queryable } from "./database.js";

export interface Arrival {
  eventId: string;
  eventType: string;
  body: Uint8Array;
  contentType?: string;
  key?: string;
  sequence?: string;
  correlationId?: string;
  replyTo?: string;
  deadline?: string;
  origin?: string;
  sequenceOrigin?: string;
  traceparent?: string;
}

/** Gives false if the source has seen the event. */
export async function store(
  database: Queryable,
  source: string,
  arrival: Arrival,
): Promise<boolean> {
  const isNew = await call(database, "receive", {
    source: ["text", source],
    event_id: ["text", arrival.eventId],
    event_type: ["text", arrival.eventType],
    payload: ["bytea", arrival.body],
    content_type: ["text", arrival.contentType],
    key: ["text", arrival.key],
    sequence: ["bigint", arrival.sequence],
    correlation_id: ["text", arrival.correlationId],
    reply_to: ["text", arrival.replyTo],
    deadline: ["timestamptz", arrival.deadline],
    origin: ["text", arrival.origin],
    sequence_origin: ["text", arrival.sequenceOrigin],
    traceparent: ["text", arrival.traceparent],
  });
  return isNew === "true";
}
