/** What is logged. */

import { inspect } from "node:util";

/** `console`, or a logger such as pino's or winston's. */
export interface Logger {
  warn(message: string): void;
  error(message: string): void;
}

/** An error in one line. Anything can be thrown. */
export function describe(error: unknown): string {
  // A host with several addresses refuses a connection with one error for each, and no message.
  if (error instanceof AggregateError && !error.message) {
    return error.errors.map(describe).join("; ");
  }
  if (!(error instanceof Error)) return inspect(error);
  return error.cause ? `${error.message}: ${describe(error.cause)}` : error.message || error.name;
}

export function sqlState(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}

/** A database's error, with advice if the schema or one of its functions is missing. */
export function describeOutage(error: unknown): string {
  return ["3F000", "42883"].includes(sqlState(error))
    ? "the mailbox is missing or outdated: run `surehook mailbox install --database URL`"
    : describe(error);
}
