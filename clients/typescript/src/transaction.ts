/** The transaction that a handler gets. */

import type pg from "pg";
import { knownTransactions } from "./database.js";

/** It has the `query` of a pg client, until the handler returns. The worker commits it. */
export interface Transaction extends Pick<pg.ClientBase, "query"> {
  /** Aborted when the handler's lease runs out. Pass it to `fetch` and the like. */
  readonly signal: AbortSignal;
}

/** Lends a client to `work`. A handle that was kept longer would reach another row's transaction. */
export async function lend(
  client: pg.ClientBase,
  signal: AbortSignal,
  work: (transaction: Transaction) => unknown,
): Promise<void> {
  let isOpen = true;
  let running = 0;
  const finish = () => running--;

  function query(...args: unknown[]): unknown {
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
  try {
    await work(transaction);
  } finally {
    isOpen = false;
  }
  // Whatever was to follow those queries could not be part of the commit.
  if (running > 0) {
    throw new Error("the handler returned while a query was running: await each one");
  }
}
