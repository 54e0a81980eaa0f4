/** The loop that claims inbox rows and runs their handlers. */

import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type Connection, clientConfig } from "./connection.js";
import type { Claim, Event } from "./event.js";
import { Park } from "./failure.js";
import { describeOutage, type Logger } from "./log.js";
import { Slot, type SlotSettings } from "./slot.js";
import type { Transaction } from "./transaction.js";
import { duration, name, refuseUnknown, sourceName } from "./values.js";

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
    // Every loop may pause at once, which Node would take for a leak.
    setMaxListeners(concurrency, this.#stopping.signal);
    this.#pollEveryMs = duration("pollEveryMs", pollEveryMs, 7);
    this.#settings = {
      config: clientConfig(connection),
      source: sourceName(source),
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
      for (let claim = await this.#next(slot); claim; claim = await this.#next(slot)) {
        await slot.handle(claim);
      }
    } finally {
      slot.close();
    }
  }

  /** Waits for a row, and gives nothing once it is time to stop. */
  async #next(slot: Slot): Promise<Claim | undefined> {
    const { source, logger } = this.#settings;
    let faults = 0;
    while (!this.#stopping.signal.aborted) {
      try {
        const claim = await slot.claim();
        faults = 0;
        return claim ?? (await this.#pollInTurn(slot));
      } catch (error) {
        logger.warn(`surehook: cannot read inbox source ${source}: ${describeOutage(error)}`);
        // It waits without the turn, since other loops' connections may be working.
        await this.#pause(Math.min(100 * 2 ** faults++, 5000) * (1 - Math.random() / 2));
      }
    }
    return undefined;
  }

  #pollInTurn(slot: Slot): Promise<Claim | undefined> {
    const claim = this.#turnToPoll.then(() => this.#poll(slot));
    this.#turnToPoll = Promise.allSettled([claim]).then(() => {});
    return claim;
  }

  async #poll(slot: Slot): Promise<Claim | undefined> {
    while (!this.#stopping.signal.aborted) {
      const claim = await slot.claim();
      if (claim) return claim;
      await this.#pause(this.#pollEveryMs);
    }
    return undefined;
  }

  #pause(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.#stopping.signal }).catch(() => {});
  }
}
