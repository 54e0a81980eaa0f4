import asyncio
import signal
from contextlib import suppress
from typing import Any

import pytest
import sqlalchemy
from sqlalchemy.ext.asyncio import AsyncSession
from support import (
    EXPECT_READ_COMMITTED,
    URL,
    WAIT_SECONDS,
    AsyncDb,
    Db,
    allow_one_connection,
    async_engine,
    outcomes,
    ship_one_by_one,
    shipped,
    wait_until,
)
from surehook import Event, aio, testing
from surehook.aio.testing import drain


def new_worker(driver: str, lease: float) -> aio.Worker[Any]:
    if driver == "psycopg":
        return aio.Worker(URL, "shop", concurrency=1, lease=lease)
    return aio.Worker(async_engine(), "shop", concurrency=1, lease=lease)


async def execute(tx: Any, sql: str) -> None:
    await tx.execute(sqlalchemy.text(sql) if isinstance(tx, AsyncSession) else sql)


async def ship(tx: Any, event: Event) -> None:
    await execute(tx, f"INSERT INTO shipments VALUES ({event.payload['id']})")
    await aio.publish(tx, "shop", "order.shipped", {})


@pytest.mark.parametrize("driver", ["psycopg", "sqlalchemy"])
def test_a_handlers_work_commits_with_its_mark_or_not_at_all(db: Db, driver: str) -> None:
    worker = new_worker(driver, lease=600)

    @worker.on("order.created")
    async def handle(tx: Any, event: Event) -> None:
        await ship(tx, event)
        if event.payload["then"] == "cancel":
            raise asyncio.CancelledError
        for sql in event.payload["then"].split(";"):
            await execute(tx, sql)

    endings = [
        "SELECT pg_terminate_backend(pg_backend_pid())",
        EXPECT_READ_COMMITTED,
        "cancel",
        "COMMIT",
        "ROLLBACK; INSERT INTO shipments VALUES (-1)",
    ]
    for number, ending in enumerate(endings):
        testing.deliver(db, "shop", "order.created", {"id": number, "then": ending})
    testing.deliver(db, "shop", "order.lost", {})

    assert len(asyncio.run(drain(worker, raise_errors=False))) == 1
    assert (shipped(db), len(testing.published(db))) == ([1], 1)
    states = [outcome.partition(":")[0] for outcome in outcomes(db)]
    assert states == ["retrying", "handled", "retrying", "retrying", "retrying", "parked"]


@pytest.mark.parametrize("driver", ["psycopg", "sqlalchemy"])
def test_a_handler_that_hangs_is_cancelled(db: Db, driver: str) -> None:
    worker = new_worker(driver, lease=2)
    hung = asyncio.Event()

    @worker.on("order.created")
    async def handle(tx: Any, event: Event) -> None:
        await ship(tx, event)
        if not hung.is_set():
            hung.set()
            await asyncio.Event().wait()

    async def main() -> None:
        working = asyncio.create_task(worker.run())
        await asyncio.to_thread(wait_until, lambda: outcomes(db) == ["handled"])
        worker.stop()
        await working

    testing.deliver(db, "shop", "order.created", {"id": 1})
    asyncio.run(main())
    assert shipped(db) == [1]


def test_handlers_run_side_by_side_and_finish_after_a_cancellation(db: Db) -> None:
    worker = aio.Worker(URL, "shop", concurrency=2, lease=600)
    together = asyncio.Barrier(3)

    @worker.otherwise
    async def handle(tx: AsyncDb, event: Event) -> None:
        await together.wait()
        await asyncio.to_thread(worker._stopping.wait, WAIT_SECONDS)
        await ship(tx, event)

    async def main() -> None:
        working = asyncio.create_task(worker.run())
        await asyncio.wait_for(together.wait(), WAIT_SECONDS)
        working.cancel()
        with suppress(asyncio.CancelledError):
            await working

    for number in range(3):
        testing.deliver(db, "shop", "any", {"id": number})
    asyncio.run(main())
    assert sorted(outcomes(db)) == ["handled", "handled", "pending"]


def test_tasks_that_cannot_connect_do_not_hold_up_the_one_that_can(db: Db) -> None:
    engine = async_engine()
    allow_one_connection(engine.sync_engine)
    worker = aio.Worker(engine, "shop")
    worker.on("order.created")(ship)

    async def main() -> None:
        working = asyncio.create_task(worker.run())
        await asyncio.to_thread(ship_one_by_one, db)
        worker.stop()
        await working

    asyncio.run(main())
    assert shipped(db) == [0, 1, 2]


def test_one_sigterm_stops_every_worker(db: Db) -> None:
    workers = [aio.Worker(URL, source, concurrency=1) for source in ("shop", "answers")]
    for worker in workers:

        @worker.otherwise
        async def handle(tx: AsyncDb, event: Event) -> None:
            signal.raise_signal(signal.SIGTERM)

    async def main() -> None:
        await asyncio.wait_for(asyncio.gather(*(it.run() for it in workers)), WAIT_SECONDS)

    testing.deliver(db, "shop", "any", {})
    asyncio.run(main())
    assert outcomes(db) == ["handled"]
