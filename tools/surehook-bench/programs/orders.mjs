// Both sides of src/handlers.rs: orders.mjs handle URL, or orders.mjs publish URL COUNT PAYLOAD

import pg from "pg";
import { publish, Worker } from "surehook";

const PUBLISHERS = 4;
const INSERT = "INSERT INTO orders (amount) VALUES (50)";

const [role, url = "", count, payload] = process.argv.slice(2);

async function publishOrders() {
  const db = new pg.Client(url);
  await db.connect();
  for (let left = Number(count) / PUBLISHERS; left > 0; left--) {
    await db.query("BEGIN");
    await db.query(INSERT);
    await publish(db, "shop", "order.paid", payload);
    await db.query("COMMIT");
  }
  await db.end();
}

if (role === "publish") {
  await Promise.all(Array.from({ length: PUBLISHERS }, publishOrders));
} else {
  const worker = new Worker(url, "shop");
  await worker.on("order.paid", (tx, event) => event.payload && tx.query(INSERT)).run();
}
