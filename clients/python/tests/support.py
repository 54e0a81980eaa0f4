"""What the tests share."""

import itertools
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
import sqlalchemy
import surehook
from psycopg.rows import TupleRow
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine
from surehook import testing

URL = os.environ["DATABASE_URL"]
TRACE = f"00-{7:032x}-{8:016x}-01"
WAIT_SECONDS = 60
# The test database's default is stricter. At any other level, this divides by zero.
EXPECT_READ_COMMITTED = """SELECT 1 / count(*)
    WHERE current_setting('transaction_isolation') = 'read committed'"""

Db = psycopg.Connection[TupleRow]
AsyncDb = psycopg.AsyncConnection[TupleRow]

_ENGINE_URL = sqlalchemy.make_url(URL).set(drivername="postgresql+psycopg")
_OPTIONS: dict[str, Any] = {
    "poolclass": sqlalchemy.NullPool,
    "connect_args": {"prepare_threshold": None},
}
ENGINE = sqlalchemy.create_engine(_ENGINE_URL, **_OPTIONS)


def async_engine() -> AsyncEngine:
    return create_async_engine(_ENGINE_URL, **_OPTIONS)


def allow_one_connection(engine: sqlalchemy.Engine) -> None:
    """As a database does that has reached its limit."""
    opened = itertools.count()

    @sqlalchemy.event.listens_for(engine, "do_connect")
    def refuse_the_rest(*_: object) -> None:
        if next(opened) > 0:
            raise ConnectionError("too many connections")


def column(db: Db, sql: str) -> list[Any]:
    return [row[0] for row in db.execute(sql)]


def shipped(db: Db) -> list[int]:
    return column(db, "SELECT order_id FROM shipments ORDER BY 1")


def outcomes(db: Db) -> list[str]:
    return column(db, "SELECT concat_ws(': ', state, error) FROM surehook.inbox ORDER BY id")


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def ship_one_by_one(db: Db) -> None:
    """Delivers each order once the one before is shipped, so the worker is idle in between."""
    for number in range(3):
        testing.deliver(db, "shop", "order.created", {"id": number})
        wait_until(lambda: set(outcomes(db)) == {"handled"})


@contextmanager
def running(worker: surehook.Worker[Any]) -> Iterator[None]:
    thread = threading.Thread(target=worker.run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        worker.stop()
        thread.join(WAIT_SECONDS)
    assert not thread.is_alive()
