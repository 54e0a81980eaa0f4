"""Creates an order and its event in one transaction: python publish.py 7"""

import os
import sys

import psycopg
import surehook

order_id = int(sys.argv[1])

with psycopg.connect(os.environ["DATABASE_URL"]) as db:
    db.execute("INSERT INTO orders VALUES (%s)", [order_id])
    surehook.publish(db, "shop", "order.created", {"id": order_id}, key=f"order-{order_id}")
