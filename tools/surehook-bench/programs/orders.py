"""Both sides of src/handlers.rs: orders.py handle URL, or orders.py publish URL COUNT PAYLOAD"""

import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import surehook

PUBLISHERS = 4
INSERT = "INSERT INTO orders (amount) VALUES (50)"

role, url, *rest = sys.argv[1:]


def publish_orders(count: int) -> None:
    with psycopg.connect(url, prepare_threshold=None) as db:
        for _ in range(count):
            db.execute(INSERT)
            surehook.publish(db, "shop", "order.paid", rest[1])
            db.commit()


if role == "publish":
    with ThreadPoolExecutor(PUBLISHERS) as pool:
        list(pool.map(publish_orders, [int(rest[0]) // PUBLISHERS] * PUBLISHERS))
else:
    worker = surehook.Worker(url, "shop")
    worker.on("order.paid")(lambda tx, event: event.payload and tx.execute(INSERT))
    worker.run()
