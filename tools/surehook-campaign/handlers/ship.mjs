// The handler of src/handler.rs, in Node: ship.mjs URL EVENT_TYPE FAILING_ONE_IN SOURCE...

import { Worker } from "surehook";

const [url = "", eventType = "", failingOneIn, ...sources] = process.argv.slice(2);

const INSERT = `INSERT INTO shipments (language, route, sender, number, id, body)
  VALUES ('TypeScript', $1, $2, $3, $4, $5)`;

/**
 * @param {import("surehook").Transaction} tx
 * @param {import("surehook").Event<{ sender: number, number: number }>} event
 */
async function ship(tx, { source, eventId, payload, body, attempt }) {
  const { sender, number } = payload;
  await tx.query(INSERT, [source, sender, number, `${eventId}@${sender}`, body]);
  if (attempt === 1 && number % Number(failingOneIn) === 0) {
    throw new Error("the warehouse is busy");
  }
}

const options = { concurrency: 2, leaseMs: 5000, pollEveryMs: 200 };
await Promise.all(
  sources.map((source) => new Worker(url, source, options).on(eventType, ship).run()),
);
