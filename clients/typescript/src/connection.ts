/** The library's own connections. No statement is named, so they work behind PgBouncer. */

import type pg from "pg";
import { call, type Queryable } from "./database.js";

/** The limit for one of the library's own transactions. */
export const STATEMENT_MS = 30_000;

/** A URL, or what `new pg.Client` takes. */
export type Connection = string | pg.ClientConfig;

export function clientConfig(connection: Connection): pg.ClientConfig {
  const given =
    typeof connection === "string" ? { connectionString: connection.trim() } : connection;
  // For a variable that is not set, pg would quietly use its defaults: another database.
  if (!connection || "query" in given) {
    throw new TypeError("expected a database's URL, or the settings for a pg client");
  }
  return { connectionTimeoutMillis: 10_000, keepAlive: true, ...given };
}

/** An error event with no listener would end the process. The next query reports the loss. */
export function ignoreErrorEvents(emitter: NodeJS.EventEmitter): void {
  emitter.on("error", () => {});
}

/** After an error, the caller must roll back or close the connection. */
export async function inTransaction<T>(client: pg.ClientBase, work: () => Promise<T>): Promise<T> {
  await client.query("BEGIN ISOLATION LEVEL READ COMMITTED");
  const value = await work();
  await client.query("COMMIT");
  return value;
}

/** Makes the commit durable, and has PostgreSQL end the transaction if this process freezes. */
export async function limitTransaction(database: Queryable): Promise<void> {
  await call(database, "_limit_transaction", { seconds: ["float8", String(STATEMENT_MS / 1000)] });
}
