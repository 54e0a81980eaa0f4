/** One of a worker's connections, and the steps of an attempt on it. */

import pg from "pg";
import { ignoreErrorEvents, inTransaction, limitTransaction, STATEMENT_MS } from "./connection.js";
import { type Arguments, call } from "./database.js";
import { type Claim, claim, type Event } from "./event.js";
import { Park, Retry } from "./failure.js";
import { describe, type Logger } from "./log.js";
import { lend, type Transaction } from "./transaction.js";

export interface SlotSettings {
  config: pg.ClientConfig;
  source: string;
  leaseMs: number;
  logger: Logger;
  handle(transaction: Transaction, event: Event): unknown;
}

const SILENT = "the database does not answer";

export class Slot {
  readonly #settings: SlotSettings;
  #client: pg.Client | undefined;

  constructor(settings: SlotSettings) {
    this.#settings = settings;
  }

  claim(): Promise<Claim | undefined> {
    const { source, leaseMs } = this.#settings;
    return this.#transact(STATEMENT_MS, SILENT, (client) => claim(client, source, leaseMs));
  }

  /** Gives the attempt's error, once that is recorded. */
  async handle(claimed: Claim): Promise<{ error: unknown } | undefined> {
    const { leaseMs, handle } = this.#settings;
    const overdue = `the handler outlasted its lease of ${leaseMs} ms`;
    try {
      await this.#transact(leaseMs, overdue, async (client, signal) => {
        const seconds = String(leaseMs / 1000);
        await call(client, "_begin_attempt", {
          ...identify(claimed),
          seconds: ["float8", seconds],
        });
        await lend(client, signal, (transaction) => handle(transaction, claimed.event));
        await call(client, "_end_attempt");
      });
      return undefined;
    } catch (error) {
      await this.#fail(claimed, error);
      return { error };
    }
  }

  /** It does not wait for the server, which may be gone. */
  close(): void {
    this.#client?.end().catch(() => {});
    this.#client?.connection.stream.destroy();
    this.#client = undefined;
  }

  async #fail(claimed: Claim, error: unknown): Promise<void> {
    const cause = describe(error).slice(0, 2000).replaceAll("\0", "\ufffd");
    const record = () =>
      this.#transact(STATEMENT_MS, SILENT, async (client) => {
        await limitTransaction(client);
        return call(client, "fail", {
          ...identify(claimed),
          error: ["text", cause],
          retry_in: [
            "interval",
            error instanceof Retry ? `${Math.ceil(error.afterMs)} ms` : undefined,
          ],
          park: ["boolean", String(error instanceof Park)],
        });
      });
    // The error may be the loss of the connection, so there is a second try on a new one.
    const state = await record()
      .catch(record)
      .catch(() => "due again when its lease ends");

    const { id, eventType, source, attempt } = claimed.event;
    this.#settings.logger[state === "parked" ? "error" : "warn"](
      `surehook: inbox row ${id} (${eventType} in ${source}) failed in attempt ${attempt}, and is ` +
        `${state ?? "no longer this worker's"}: ${(error instanceof Error && error.stack) || cause}`,
    );
  }

  /** Work that is overdue cannot be stopped, so it loses its connection, which rolls it back. */
  async #transact<T>(
    limitMs: number,
    overdue: string,
    work: (client: pg.Client, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const client = this.#client ?? (await this.#connect());
    const controller = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    const deadline = new Promise<never>((_, reject) => {
      timer = setTimeout(() => {
        const error = new Error(overdue);
        reject(error);
        this.close();
        controller.abort(error);
      }, limitMs);
    });
    const attempt = inTransaction(client, () => work(client, controller.signal)).catch(
      async (error) => {
        await client.query("ROLLBACK").catch(() => client === this.#client && this.close());
        throw error;
      },
    );
    try {
      return await Promise.race([attempt, deadline]);
    } finally {
      clearTimeout(timer);
    }
  }

  async #connect(): Promise<pg.Client> {
    const client = new pg.Client(this.#settings.config);
    ignoreErrorEvents(client);
    this.#client = client;
    try {
      await client.connect();
    } catch (error) {
      this.close();
      throw error;
    }
    return client;
  }
}

function identify({ event, token }: Claim): Arguments {
  return { id: ["bigint", event.id], token: ["uuid", token] };
}
