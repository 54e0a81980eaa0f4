// Creates an order and its event in one transaction: node publish.mjs 7

import pg from "pg";
import { publish } from "surehook";

const id = Number(process.argv[2]);
const db = new pg.Client({ connectionString: process.env.DATABASE_URL });
await db.connect();
try {
  await db.query("BEGIN");
  await db.query("INSERT INTO orders VALUES ($1)", [id]);
  await publish(db, "shop", "order.created", { id }, { key: `order-${id}` });
  await db.query("COMMIT");
} finally {
  await db.end();
}
