/** The transaction that a handler gets. */

import type pg from "pg";
import { knownTransactions } from "./database.js";

/** The status in PostgreSQL's ReadyForQuery message. */
const IN_NO_TRANSACTION = "I";

const MUST_NOT_END = "a handler must not end its transaction: return, or throw an error";

/** It has the `query` of a pg client, until the handler returns. The worker commits it. */
export interface Transaction extends Pick<pg.ClientBase, "query"> {
  /** Aborted when the handler's lease runs out. Pass it to `fetch` and the like. */
  readonly signal: AbortSignal;
}

/** Lends a client to `work`. A handle that was kept longer would reach another row's transaction. */
export async function lend(
  client: pg.Client,
  signal: AbortSignal,
  work: (transaction: Transaction) => unknown,
): Promise<void> {
  let isOpen = true;
  let running = 0;
  const finish = () => running--;

  // After a COMMIT or a ROLLBACK of the handler's own, each further query would commit by itself.
  // Some may be queued already, so the connection is cut before pg sends them.
  let wasEnded = false;
  function cutIfEnded({ status }: { status: string }): void {
    if (status !== IN_NO_TRANSACTION) return;
    wasEnded = true;
    client.connection.stream.destroy();
  }

  function query(...args: unknown[]): unknown {
    if (wasEnded) throw new Error(MUST_NOT_END);
    if (!isOpen || signal.aborted) {
      throw new Error("the handler's transaction has ended");
    }
    const answer: unknown = Reflect.apply(client.query, client, args);
    if (answer instanceof Promise) {
      running++;
      answer.then(finish, finish);
    }
    return answer;
  }

  const transaction = { query: query as Transaction["query"], signal };
  knownTransactions.add(transaction);
  client.connection.prependListener("readyForQuery", cutIfEnded);
  try {
    await work(transaction);
  } finally {
    isOpen = false;
    client.connection.off("readyForQuery", cutIfEnded);
  }
  if (wasEnded) throw new Error(MUST_NOT_END);
  // Whatever was to follow those queries could not be part of the commit.
  if (running > 0) {
    throw new Error("the handler returned while a query was running: await each one");
  }
}
