import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import knex from "knex";
import { fromKnex, lock, NoTransactionError, type PublishOptions, publish } from "surehook";
import { published } from "surehook/testing";
import { pool, TRACE, transaction, URL } from "./support.js";

const LATER = new Date("2040-01-02T03:04:05Z");
const OPTIONS = { key: 7, tags: ["a\\b", 5], channels: [], deliverAt: LATER };

async function texts(): Promise<string[]> {
  return (await published(pool)).map((row) => row.text);
}

test("pg publishes only in a transaction that commits", async () => {
  await assert.rejects(publish(pool, "shop", "t", "pool"), /pool\.connect\(\)/);
  const client = await pool.connect();
  await assert.rejects(publish(client, "shop", "t", "outside"), NoTransactionError);
  await assert.rejects(lock(client, [1]), NoTransactionError);
  client.release();

  let late: Promise<void> | undefined;
  await transaction(async (client) => {
    late = assert.rejects(publish(client, "shop", "t", "not awaited"), NoTransactionError);
  }, "ROLLBACK");
  await late;
  await transaction((client) => publish(client, "shop", "t", "rolled back"), "ROLLBACK");
  await publish(pool, "shop", "t", "asked for", { allowAutocommit: true });
  await transaction(async (client) => {
    await lock(client, ['a"{,}', 2n]);
    assert.equal(
      await publish(client, "shop", "t", "once", { eventId: 2n ** 60n }),
      `${2n ** 60n}`,
    );
    await publish(client, "shop", "t", "twice", { eventId: 2n ** 60n });
  });
  assert.deepEqual(await texts(), ["asked for", "once"]);
});

test("Knex publishes only in a transaction that commits", async (context) => {
  const db = knex({ client: "pg", connection: URL });
  context.after(() => db.destroy());
  await assert.rejects(publish(fromKnex(db), "shop", "t", "outside"), NoTransactionError);
  const failing = db.transaction(async (trx) => {
    await publish(fromKnex(trx), "shop", "t", "rolled back");
    throw new Error("no");
  });
  await assert.rejects(failing, /no/);
  await db.transaction((trx) => publish(fromKnex(trx), "shop", "t", "why? $1", OPTIONS));
  assert.deepEqual(await texts(), ["why? $1"]);
  assert.equal((await published(fromKnex(db), "t")).length, 1);
});

test("it takes what people pass", async () => {
  const delicate = '\ufeff{"x":18014398509481985, "f":3.0,"s":"\\u00E9é"}\r\n';
  await transaction(async (client) => {
    for (const payload of [
      delicate,
      Buffer.from(delicate),
      { id: 2n ** 60n, at: LATER, n: "\0" },
    ]) {
      await publish(client, 12, "t", payload, OPTIONS);
    }
    await publish(client, "shop", "other", [1], { tags: "vip", traceparent: TRACE });
  });

  const written = '{"id":"1152921504606846976","at":"2040-01-02T03:04:05.000Z","n":"\\u0000"}';
  assert.deepEqual(await texts(), [delicate, delicate, written, "[1]"]);
  const [, , third] = await published(pool, "t");
  assert.deepEqual([third?.app, third?.key, third?.sequence], ["12", "7", 3]);
  assert.deepEqual([third?.tags, third?.channels, third?.deliverAt], [["a\\b", "5"], [], LATER]);
  const [other] = await published(pool, "other");
  assert.deepEqual([other?.payload, other?.tags, other?.traceparent], [[1], ["vip"], TRACE]);
});

test("a slip is refused by name", async () => {
  const slips: [unknown, PublishOptions | { event_id: string }, RegExp][] = [
    [undefined, {}, /payload is missing/],
    [Buffer.from([0xff]), {}, /payload must be UTF-8/],
    ["\ud800", {}, /surrogate/],
    [{ n: Number.NaN }, {}, /payload has NaN/],
    [Promise.resolve({}), {}, /payload has a Promise/],
    [{ at: new Date("soon") }, {}, /payload has an invalid Date/],
    [{ n: new Map() }, {}, /payload has a Map/],
    [{}, { key: 2 ** 53 }, /key must be a string, a safe integer or a bigint/],
    [{}, { event_id: "a" }, /there is no option event_id/],
    [{}, { deliverAt: new Date("soon") }, /deliverAt must be a valid Date/],
    [{}, { tags: ['a","b'] }, /each of tags must be/],
    [{}, { traceparent: "abc" }, /traceparent must be/],
  ];
  for (const [payload, options, cause] of slips) {
    await assert.rejects(
      publish(pool, "shop", "t", payload, { allowAutocommit: true, ...options }),
      cause,
    );
  }
  assert.deepEqual(await texts(), []);
});

test("CommonJS can require it", () => {
  assert.equal(createRequire(import.meta.url)("surehook").publish, publish);
});
