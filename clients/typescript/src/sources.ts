/** The settings of an inbox's sources. Repeating them at every start is harmless. */

import { call, type Queryable } from "./database.js";
import { type Name, name, optionalName, refuseUnknown } from "./values.js";

export interface SourceSettings {
  /** The order in which one key's events are handled: `none` at first. */
  ordering?: "none" | "fifo" | "strict" | "latest";
  /** The number that a `strict` key starts with: 1 at first. */
  first?: number | bigint;
  /** After this many attempts a row is parked: 10 at first. */
  maxAttempts?: number;
}

/** Changes a source's settings. What is left out keeps its value. */
export async function configure(
  database: Queryable,
  source: string,
  { ordering, first, maxAttempts, ...rest }: SourceSettings,
): Promise<void> {
  refuseUnknown(rest);
  await call(database, "configure", {
    source: ["text", name("source", source)],
    ordering: ["text", ordering],
    first: ["bigint", optionalName("first", first)],
    max_attempts: ["integer", optionalName("maxAttempts", maxAttempts)],
  });
}

/** Lets requests in `source` name the route `replyTo`. Their replies are published to `app`. */
export async function allowReply(
  database: Queryable,
  source: string,
  { replyTo, app }: { replyTo: string; app: Name },
): Promise<void> {
  await call(database, "allow_reply", {
    source: ["text", name("source", source)],
    reply_to: ["text", name("replyTo", replyTo)],
    app: ["text", name("app", app)],
  });
}
