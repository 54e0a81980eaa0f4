/** Reads a webhook's body as the Rust crate does: a CloudEvents envelope, or a bare payload. */

import { createHash } from "node:crypto";
import type { Arrival } from "./arrival.js";
import { describe } from "./log.js";
import { members } from "./members.js";
import type { HeaderLookup } from "./signature.js";
import { isLabel, UTF8 } from "./values.js";

const ENVELOPE = "application/cloudevents+json";
const JSON_TYPE = "application/json";
/** How Surehook's own envelopes begin. */
const OPENING = '{"specversion":"1.0","id":';
const TRACEPARENT = /^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(-[!-~]{0,72})?$/i;
const TIME_WITH_ZONE = /^\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-][\d:]+)$/i;

/** A body that claims to be an envelope, and is none. */
export class BadEnvelope extends Error {}

/** The content type is not signed, so it cannot make an envelope pass for a different event. */
export function readWebhook(messageId: string, header: HeaderLookup, body: Buffer): Arrival {
  const contentType = header("content-type") || JSON_TYPE;
  let found = new Map<string, string>();
  let arrival: Arrival;
  try {
    const text = UTF8.decode(body);
    found = members(text);
    arrival = readEnvelope(found, text.startsWith(OPENING));
  } catch (error) {
    if (mediaType(contentType) === ENVELOPE) {
      throw new BadEnvelope(`the envelope is unreadable: ${describe(error)}`);
    }
    const type = parsed(found, "type");
    const eventType = typeof type === "string" && isLabel(type) ? type : "unknown";
    arrival = { eventId: messageId, eventType, body, contentType };
  }
  return { ...arrival, traceparent: arrival.traceparent ?? trace(header("traceparent")) };
}

function readEnvelope(found: Map<string, string>, isOurs: boolean): Arrival {
  const text = (name: string): string | undefined => {
    const value = parsed(found, name);
    if (value === undefined || typeof value === "string") return value;
    throw new Error(`${name}: must be a string`);
  };
  const label = (name: string): string | undefined => {
    const value = text(name);
    if (value === undefined || isLabel(value)) return value;
    throw new Error(`${name}: must be 1 to 256 bytes long, with no control characters`);
  };

  if (parsed(found, "specversion") !== "1.0") throw new Error("specversion: must be 1.0");
  const eventId = label("id");
  const eventType = label("type");
  if (!eventId || !eventType) throw new Error("id and type are needed");
  const deadline = text("deadline");
  if (deadline !== undefined && !TIME_WITH_ZONE.test(deadline)) {
    throw new Error("deadline: must be a time with a zone");
  }

  const contentType = label("datacontenttype") ?? JSON_TYPE;
  const encoded = text("data_base64");
  const key = label("partitionkey");
  return {
    eventId,
    eventType,
    body:
      encoded === undefined ? data(found.get("data") ?? "", contentType, isOurs) : decode(encoded),
    contentType,
    key,
    sequence: key && sequence(found.get("sequence") ?? ""),
    correlationId: label("correlationid"),
    replyTo: label("replyto"),
    deadline,
    origin: origin(text("source")),
    sequenceOrigin: origin(text("sequencesource")),
    traceparent: trace(parsed(found, "traceparent")),
  };
}

function parsed(found: Map<string, string>, name: string): unknown {
  return JSON.parse(found.get(name) ?? "null") ?? undefined;
}

function data(text: string, contentType: string, isOurs: boolean): Buffer {
  const type = mediaType(contentType);
  if (type !== JSON_TYPE && !type.endsWith("+json") && text.trimStart().startsWith('"')) {
    return Buffer.from(JSON.parse(text));
  }
  // Surehook adds no white space, so in its own envelopes any is the publisher's.
  return Buffer.from(isOurs ? text : text.trim());
}

/** Buffer.from would skip what it cannot read. */
function decode(base64: string): Buffer {
  const bytes = Buffer.from(base64, "base64");
  if (bytes.toString("base64") !== base64) throw new Error("data_base64: is not base64");
  return bytes;
}

function mediaType(contentType: string): string {
  return contentType.replace(/;.*/, "").trim().toLowerCase();
}

/** CloudEvents allows any text here. Other text than a number leaves the event without one. */
function sequence(json: string): string | undefined {
  const digits = /^"?0*(\d{1,19})"?$/.exec(json.trim())?.[1];
  return digits && BigInt(digits) < 2n ** 63n ? digits : undefined;
}

/** A source that is too long for a name is known by its hash. */
function origin(source: string | undefined): string | undefined {
  if (!source || source === "/") return undefined;
  if (isLabel(source)) return source;
  return `sha256:${createHash("sha256").update(source).digest("base64url")}`;
}

/** A broken trace must not cost the event. */
function trace(value: unknown): string | undefined {
  return typeof value === "string" && TRACEPARENT.test(value) ? value : undefined;
}
