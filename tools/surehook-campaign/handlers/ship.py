"""The handler of src/handler.rs, in Python: ship.py URL EVENT_TYPE FAILING_ONE_IN SOURCE..."""

import asyncio
import sys
import threading
from typing import Any

import psycopg
import surehook
import surehook.aio

url, event_type, failing_one_in, *sources = sys.argv[1:]

INSERT = """INSERT INTO shipments (language, route, sender, number, id, body)
    VALUES ('Python', %s, %s, %s, %s, %s)"""


def shipment(event: surehook.Event) -> list[object]:
    sender, number = event.payload["sender"], event.payload["number"]
    return [event.source, sender, number, f"{event.event_id}@{sender}", event.body]


def fail_now_and_then(event: surehook.Event) -> None:
    if event.attempt == 1 and event.payload["number"] % int(failing_one_in) == 0:
        raise RuntimeError("the warehouse is busy")


def ship(tx: psycopg.Connection[Any], event: surehook.Event) -> None:
    tx.execute(INSERT, shipment(event))
    fail_now_and_then(event)


async def ship_async(tx: psycopg.AsyncConnection[Any], event: surehook.Event) -> None:
    await tx.execute(INSERT, shipment(event))
    fail_now_and_then(event)


async def run_async(source: str) -> None:
    worker = surehook.aio.Worker(url, source, concurrency=2, lease=5, poll_every=0.2)
    worker.on(event_type)(ship_async)
    await worker.run()


async def main() -> None:
    """Half of the sources get the blocking worker, and half that of asyncio."""
    for source in sources[::2]:
        worker = surehook.Worker(url, source, concurrency=2, lease=5, poll_every=0.2)
        worker.on(event_type)(ship)
        threading.Thread(target=worker.run, daemon=True).start()
    await asyncio.gather(*map(run_async, sources[1::2]))


asyncio.run(main())
