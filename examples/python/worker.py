"""Ships each order of the inbox's source "shop" once. Any number of these may run."""

import os

import psycopg
import surehook

worker = surehook.Worker(os.environ["DATABASE_URL"], "shop")


@worker.on("order.created")
def ship(tx: psycopg.Connection, event: surehook.Event) -> None:
    order_id = event.payload["id"]
    tx.execute("INSERT INTO shipments VALUES (%s)", [order_id])
    surehook.publish(tx, "warehouse", "order.shipped", {"id": order_id})


worker.run()
