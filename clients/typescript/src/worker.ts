/** The loop that claims inbox rows and runs their handlers. */

import { setTimeout as sleep } from "node:timers/promises";
import { type Connection, clientConfig } from "./connection.js";
import type { Claim, Event } from "./event.js";
import { Park } from "./failure.js";
import { describeOutage, type Logger } from "./log.js";
import { Slot, type SlotSettings } from "./slot.js";
import type { Transaction } from "./transaction.js";
import { duration, name, refuseUnknown } from "./values.js";

export type Handler<Payload = unknown> = (tx: Transaction, event: Event<Payload>) => unknown;

export interface WorkerOptions {
  /** How many rows are handled at once, each on a connection of its own: 4 by default. */
  concurrency?: number;
  /** How long a handler may take: 30,000 by default. */
  leaseMs?: number;
  /** How often an idle worker looks for rows: every 50 by default. */
  pollEveryMs?: number;
  /** Where failures go: `console` by default. */
  logger?: Logger;
}

const SIGNALS = ["SIGTERM", "SIGINT"] as const;

/** The method by which the test helpers get a slot. */
export const NEW_SLOT: unique symbol = Symbol("newSlot");

/**
 * Handles one source of the inbox. Any number of processes may run one. A handler's changes, what
 * it publishes and its row's handled mark commit together.
 */
export class Worker {
  readonly #settings: SlotSettings;
  readonly #concurrency: number;
  readonly #pollEveryMs: number;
  /** The handler under null takes every other type. */
  readonly #handlers = new Map<string | null, Handler>();
  readonly #stopping = new AbortController();
  /** One idle loop polls at a time, so being idle costs the same at any concurrency. */
  #turnToPoll: Promise<unknown> = Promise.resolve();

  constructor(connection: Connection, source: string, options: WorkerOptions = {}) {
    const { concurrency = 4, leaseMs = 30_000, pollEveryMs = 50, logger, ...rest } = options;
    refuseUnknown(rest);
    if (!Number.isInteger(concurrency) || concurrency < 1) {
      throw new RangeError("concurrency must be a whole number of at least 1");
    }
    this.#concurrency = concurrency;
    this.#pollEveryMs = duration("pollEveryMs", pollEveryMs, 7);
    this.#settings = {
      config: clientConfig(connection),
      source: name("source", source),
      leaseMs: duration("leaseMs", leaseMs, 7),
      logger: logger ?? console,
      handle: (tx, event) => this.#handlerFor(event)(tx, event),
    };
  }

  /** Handles one event type. `Payload` is your word for its shape, and is not checked. */
  on<Payload = unknown>(eventType: string, handler: Handler<Payload>): this {
    return this.#register(name("eventType", eventType), handler as Handler);
  }

  /** Handles every other type. Without this, such rows are parked. */
  otherwise(handler: Handler): this {
    return this.#register(null, handler);
  }

  /**
   * Works until `stop` or `signal`, and then lets the running handlers finish. With no `signal`, the
   * first SIGTERM or SIGINT stops it. Faults of the database are logged and waited out.
   */
  async run({ signal }: { signal?: AbortSignal } = {}): Promise<void> {
    if (this.#handlers.size === 0) {
      throw new Error("the worker has no handlers, and would park every row");
    }
    const stop = () => {
      signal?.removeEventListener("abort", stop);
      for (const name of SIGNALS) process.off(name, stop);
      this.stop();
    };
    signal?.addEventListener("abort", stop);
    for (const name of signal ? [] : SIGNALS) process.on(name, stop);
    if (signal?.aborted) stop();
    try {
      await Promise.all(Array.from({ length: this.#concurrency }, () => this.#work()));
    } finally {
      stop();
    }
  }

  /** Makes `run` resolve once the running handlers have finished. */
  stop(): void {
    this.#stopping.abort();
  }

  [NEW_SLOT](): Slot {
    return new Slot(this.#settings);
  }

  #register(eventType: string | null, handler: Handler): this {
    if (typeof handler !== "function") {
      throw new TypeError("a handler must be a function");
    }
    if (this.#handlers.has(eventType)) {
      throw new Error(`${eventType ?? "every other type"} has a handler already`);
    }
    this.#handlers.set(eventType, handler);
    return this;
  }

  #handlerFor({ eventType }: Event): Handler {
    const handler = this.#handlers.get(eventType) ?? this.#handlers.get(null);
    if (!handler) throw new Park(`no handler is registered for ${eventType}`);
    return handler;
  }

  async #work(): Promise<void> {
    const slot = this[NEW_SLOT]();
    try {
      while (!this.#stopping.signal.aborted) {
        // If this claim fails, so will the poll's, which logs the cause.
        const claim = (await slot.claim().catch(() => undefined)) ?? (await this.#pollInTurn(slot));
        if (claim) await slot.handle(claim);
      }
    } finally {
      slot.close();
    }
  }

  #pollInTurn(slot: Slot): Promise<Claim | undefined> {
    const claim = this.#turnToPoll.then(() => this.#poll(slot));
    this.#turnToPoll = claim.then(() => {});
    return claim;
  }

  /** Waits for a row, and gives nothing once it is time to stop. */
  async #poll(slot: Slot): Promise<Claim | undefined> {
    const { signal } = this.#stopping;
    const { source, logger } = this.#settings;
    let faults = 0;
    while (!signal.aborted) {
      let waitMs = this.#pollEveryMs;
      try {
        const claim = await slot.claim();
        if (claim) return claim;
        faults = 0;
      } catch (error) {
        logger.warn(`surehook: cannot read inbox source ${source}: ${describeOutage(error)}`);
        waitMs = Math.min(100 * 2 ** faults++, 5000) * (1 - Math.random() / 2);
      }
      await sleep(waitMs, undefined, { signal }).catch(() => {});
    }
    return undefined;
  }
}
