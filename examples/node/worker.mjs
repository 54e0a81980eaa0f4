// Ships each order of the inbox's source "shop" once. Any number of these may run.

import { publish, Worker } from "surehook";

/**
 * @param {import("surehook").Transaction} tx
 * @param {import("surehook").Event<{ id: number }>} event
 */
async function ship(tx, event) {
  const { id } = event.payload;
  await tx.query("INSERT INTO shipments VALUES ($1)", [id]);
  await publish(tx, "warehouse", "order.shipped", { id });
}

const worker = new Worker(process.env.DATABASE_URL ?? "", "shop");
await worker.on("order.created", ship).run();
