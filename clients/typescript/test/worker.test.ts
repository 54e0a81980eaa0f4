import assert from "node:assert/strict";
import { once } from "node:events";
import { Socket } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import knex from "knex";
import {
  allowReply,
  type Event,
  Park,
  publish,
  Receiver,
  Retry,
  reply,
  request,
  TIMEOUT,
  type Transaction,
  Worker,
} from "surehook";
import { deliver, drain, published, reset } from "surehook/testing";
import { column, outcomes, pool, shipped, TRACE, transaction, URL, waitUntil } from "./support.js";

interface Order {
  id: number;
}

const STRAY = "INSERT INTO shipments VALUES (-1)";

const logged: string[] = [];
const note = (line: string) => void logged.push(line);
const logger = { warn: note, error: note };

async function ship(tx: Transaction, event: Event<Order>): Promise<void> {
  await tx.query("INSERT INTO shipments VALUES ($1)", [event.payload.id]);
  await publish(tx, "shop", "order.shipped", event.payload);
}

test("a handler's work commits with its mark, or not at all", async () => {
  let kept: Transaction | undefined;
  const endings: [(tx: Transaction) => unknown, RegExp][] = [
    [(tx) => (kept = tx), /^handled$/],
    [() => Promise.reject(new Error("a\0b")), /^retrying: a\ufffdb$/],
    [() => Promise.reject(undefined), /^retrying: undefined$/],
    [() => Promise.reject(new Park("no")), /^parked: no$/],
    [() => Promise.reject(new Retry("busy", { afterMs: 3_600_000 })), /^retrying: busy$/],
    [(tx) => tx.query("COMMIT"), /^retrying: a handler must not commit/],
    [(tx) => tx.query("ROLLBACK"), /^retrying: a handler must not end its transaction/],
    [(tx) => tx.query("ROLLBACK").then(() => tx.query(STRAY)), /^retrying: a handler must not end/],
    [(tx) => Promise.allSettled([tx.query("ROLLBACK"), tx.query(STRAY)]), /^retrying: .* not end/],
    [(tx) => tx.query("COMMIT").catch(() => tx.query(STRAY)), /^retrying/],
    [(tx) => tx.query("SELECT 1 / 0").catch(() => {}), /^retrying: current transaction is aborted/],
    [(tx) => void tx.query("SELECT 1"), /^retrying: .* while a query was running/],
    [(tx) => tx.query("SELECT pg_terminate_backend(pg_backend_pid())"), /^retrying/],
  ];
  const worker = new Worker(URL, "shop", { leaseMs: 600_000, logger });
  worker.on<Order>("order.created", async (tx, event) => {
    await ship(tx, event);
    await endings[event.payload.id]?.[0](tx);
  });
  for (const id of endings.keys()) await deliver(pool, "shop", "order.created", { id });
  await deliver(pool, "shop", "order.created", Buffer.from([0xff]));
  await deliver(pool, "shop", "order.lost", {});

  assert.equal((await drain(worker, { throwErrors: false })).length, 1);
  assert.deepEqual([await shipped(), (await published(pool)).length], [[0], 1]);
  const expected = [
    ...endings.map(([, outcome]) => outcome),
    /^parked: the payload is not JSON/,
    /^parked: no handler is registered for order.lost$/,
  ];
  const ended = await outcomes();
  for (const [index, outcome] of expected.entries()) assert.match(ended[index] ?? "", outcome);
  const later = "SELECT error FROM surehook.inbox WHERE due_at > now() + interval '50 minutes'";
  assert.deepEqual(await column(later), ["busy"]);
  assert.throws(() => kept?.query("SELECT 1"), /transaction has ended/);
});

test("a handler that hangs loses its row and its place", async () => {
  const worker = new Worker(URL, "shop", { concurrency: 1, leaseMs: 2000, logger });
  let hung: Transaction | undefined;
  worker.on<Order>("order.created", async (tx, event) => {
    await ship(tx, event);
    if (hung) return;
    hung = tx;
    // It stays busy, so that no idle timeout ends its transaction.
    while (!tx.signal.aborted) await Promise.allSettled([tx.query("SELECT 1"), sleep(50)]);
    await new Promise(() => {});
  });
  await deliver(pool, "shop", "order.created", { id: 1 });
  const running = worker.run();
  await waitUntil(async () => (await outcomes())[0] === "handled");
  worker.stop();
  await running;
  assert.deepEqual(await shipped(), [1]);
  assert.match(hung?.signal.reason.message, /outlasted its lease of 2000 ms/);
});

test("handlers run side by side, and finish after SIGTERM", async () => {
  const signalled = once(process, "SIGTERM");
  const settings = new Set<string>();
  let started = 0;
  const worker = new Worker({ connectionString: URL }, "shop", { concurrency: 3 });
  worker.otherwise(async (tx) => {
    if (++started === 3) process.kill(process.pid, "SIGTERM");
    await signalled;
    for (const name of ["transaction_isolation", "idle_in_transaction_session_timeout"]) {
      settings.add((await tx.query("SELECT current_setting($1) AS value", [name])).rows[0].value);
    }
  });
  for (let id = 0; id < 4; id++) await deliver(pool, "shop", "any", { id });
  await worker.run();
  assert.deepEqual((await outcomes()).sort(), ["handled", "handled", "handled", "pending"]);
  assert.deepEqual([...settings], ["read committed", "30s"]);
  assert.equal(process.listenerCount("SIGTERM"), 0);
});

test("it waits for a mailbox that is missing", async () => {
  await deliver(pool, "shop", "order.created", { id: 1 });
  await pool.query("ALTER SCHEMA surehook RENAME TO away");
  const stop = new AbortController();
  const running = new Worker(URL, "shop", { logger }).on("order.created", ship).run(stop);
  await waitUntil(() => logged.some((line) => line.includes("surehook mailbox install")));
  await pool.query("ALTER SCHEMA away RENAME TO surehook");
  await waitUntil(async () => (await shipped()).length === 1);
  stop.abort();
  await running;
});

test("loops that cannot connect do not hold up the one that can", async () => {
  let opened = 0;
  const stream = () => (opened++ === 0 ? new Socket() : assert.fail("too many connections"));
  const worker = new Worker({ connectionString: URL, stream }, "shop", { logger });
  const running = worker.on("order.created", ship).run();
  for (const id of [1, 2, 3]) {
    await deliver(pool, "shop", "order.created", { id });
    await waitUntil(async () => (await shipped()).length === id);
  }
  worker.stop();
  await running;
  assert(logged.some((line) => line.includes("too many connections")));
});

test("a request gets its reply or a timeout, in its trace", async () => {
  await allowReply(pool, "shop", { replyTo: "answers", app: "asker" });
  const answering = new Worker(URL, "shop").on("quote", (tx, event) =>
    reply(tx, event, "quoted", 5),
  );
  const asking = new Worker(URL, "answers").on("quoted", () => {}).on(TIMEOUT, () => {});
  const ask = (timeoutMs: number) =>
    transaction((client) =>
      request(client, "a", "quote", {}, { replyTo: "answers", timeoutMs, traceparent: TRACE }),
    );
  const patient = await ask(365 * 86_400_000);
  const hasty = await ask(1);
  const overdue = "SELECT id FROM surehook.outbox_requests WHERE deadline < now()";
  await waitUntil(async () => (await column(overdue)).length === 1);

  const asked = { correlationId: patient, traceparent: TRACE };
  const last = 2n ** 63n - 1n;
  await deliver(
    pool,
    "shop",
    "quote",
    {},
    { ...asked, replyTo: "answers", key: 1, sequence: last },
  );
  const [handled] = await drain(answering);
  assert.deepEqual([handled?.kind, handled?.key, handled?.sequence], ["request", "1", last]);
  const [answer] = await published(pool, "quoted");
  assert.deepEqual([answer?.app, answer?.correlationId], ["asker", patient]);
  await deliver(pool, "answers", "quoted", answer?.text, asked);
  const seen = (await drain(asking)).map((it) => [it.kind, it.correlationId, it.traceparent]);
  assert.deepEqual(seen, [
    ["reply", patient, TRACE],
    ["timeout", hasty, TRACE],
  ]);
});

test("Knex builds queries for a handler's transaction, and drain throws its error", async () => {
  const builder = knex({ client: "pg" });
  const worker = new Worker(URL, "shop", { logger }).on<number>("t", async (tx, { payload }) => {
    await builder("shipments").insert({ order_id: payload }).connection(tx);
    assert.equal(payload, 1);
  });
  for (const id of [1, 2]) await deliver(pool, "shop", "t", id);
  await assert.rejects(drain(worker), assert.AssertionError);
  assert.deepEqual(await shipped(), [1]);
});

test("reset forgets ids and numbers, and keeps settings", async () => {
  for (let round = 0; round < 2; round++) {
    assert.equal(await deliver(pool, "shop", "t", {}, { eventId: 1 }), true);
    assert.equal(await deliver(pool, "shop", "t", {}, { eventId: 1 }), false);
    await publish(pool, "shop", "t", {}, { eventId: 1, key: "k", allowAutocommit: true });
    assert.equal((await published(pool))[0]?.sequence, 1);
    await reset(pool);
  }
  assert.deepEqual(await column("SELECT max_attempts FROM surehook.inbox_sources"), [100]);
});

test("a slip in setting up is refused at once", async () => {
  await assert.rejects(new Worker(URL, "shop").run(), /no handlers/);
  assert.throws(() => new Worker(URL, "shop").on("t", ship).on("t", ship), /t has a handler/);
  assert.throws(() => new Worker(URL, "shop", { leaseMs: 8 * 86_400_000 }), /at most 7 days/);
  assert.throws(() => new Worker("", "shop"), /expected a database's URL/);
  assert.throws(() => new Worker(pool as never, "shop"), /expected a database's URL/);
  assert.throws(() => new Worker(URL, ""), /source must be/);
  assert.throws(() => new Receiver(URL, "", "A".repeat(32)), /source must be/);
  assert.throws(() => new Receiver(URL, "shop", "whsec_"), /16 to 128 bytes, not 0/);
});
