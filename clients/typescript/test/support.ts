/** What the tests share. They need DATABASE_URL: a database of their own, with the mailbox. */

import assert from "node:assert/strict";
import { after, beforeEach } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { configure } from "surehook";
import { reset } from "surehook/testing";

export const URL: string = process.env.DATABASE_URL ?? assert.fail("DATABASE_URL is not set");
export const TRACE = `00-${"7".repeat(32)}-${"8".repeat(16)}-01`;

// Programs change how pg reads values, and the library must not depend on that.
pg.types.setTypeParser(pg.types.builtins.INT8, Number);
pg.types.setTypeParser(pg.types.builtins.TIMESTAMPTZ, String);

export const pool = new pg.Pool({ connectionString: URL });
after(() => pool.end());

beforeEach(async () => {
  await pool.query("CREATE TABLE IF NOT EXISTS shipments (order_id bigint); DELETE FROM shipments");
  await reset(pool);
  await configure(pool, "shop", { ordering: "none", maxAttempts: 100 });
});

export async function transaction<T>(
  work: (client: pg.PoolClient) => Promise<T>,
  ending = "COMMIT",
): Promise<T> {
  const client = await pool.connect();
  try {
    await client.query("BEGIN");
    return await work(client);
  } finally {
    await client.query(ending);
    client.release();
  }
}

export async function column(text: string): Promise<unknown[]> {
  return (await pool.query({ text, rowMode: "array" })).rows.flat();
}

export function shipped(): Promise<unknown[]> {
  return column("SELECT order_id FROM shipments ORDER BY 1");
}

export async function outcomes(): Promise<string[]> {
  const sql = "SELECT concat_ws(': ', state, error) FROM surehook.inbox ORDER BY id";
  return (await column(sql)).map(String);
}

export async function waitUntil(condition: () => Promise<boolean> | boolean): Promise<void> {
  const deadline = Date.now() + 60_000;
  while (!(await condition())) {
    assert(Date.now() < deadline, "gave up waiting");
    await sleep(20);
  }
}
