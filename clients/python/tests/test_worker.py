import os
import re
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg
import pytest
import sqlalchemy
import surehook
from django import db as django_db
from django.db import transaction
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column
from support import (
    ENGINE,
    EXPECT_READ_COMMITTED,
    TRACE,
    URL,
    WAIT_SECONDS,
    Db,
    allow_one_connection,
    outcomes,
    running,
    ship_one_by_one,
    shipped,
    wait_until,
)
from surehook import Event, testing

DATABASES = {"psycopg": URL, "sqlalchemy": ENGINE, "django": django_db.connection}


def execute(tx: Any, sql: str) -> None:
    if isinstance(tx, Session):
        tx.execute(sqlalchemy.text(sql))
    else:
        tx.cursor().execute(sql)


def ship(tx: Any, event: Event) -> None:
    execute(tx, f"INSERT INTO shipments VALUES ({event.payload['id']})")
    surehook.publish(tx, "shop", "order.shipped", event.payload)


def ignore_an_error(tx: Any) -> None:
    with suppress(Exception):
        execute(tx, "SELECT 1 / 0")


def go_on_after_a_rollback(tx: Any) -> None:
    execute(tx, "ROLLBACK")
    execute(tx, "INSERT INTO shipments VALUES (-1)")


def throw(error: BaseException) -> None:
    raise error


@pytest.mark.parametrize("driver", DATABASES)
def test_a_handlers_work_commits_with_its_mark_or_not_at_all(db: Db, driver: str) -> None:
    endings: list[tuple[Callable[[Any], object], str, str]] = [
        (lambda tx: None, "handled", ""),
        (lambda tx: throw(KeyError("a\0b")), "retrying", "KeyError"),
        (lambda tx: throw(surehook.Park("no\0\ud800")), "parked", "no\ufffd[?]"),
        (lambda tx: throw(surehook.Retry("busy", after=3600)), "retrying", "busy"),
        (lambda tx: throw(psycopg.Rollback()), "retrying", "rolled back"),
        (lambda tx: execute(tx, "COMMIT"), "retrying", "must not commit|savepoint"),
        (lambda tx: execute(tx, "ROLLBACK"), "retrying", ""),
        (go_on_after_a_rollback, "retrying", ""),
        (ignore_an_error, "retrying", "current transaction is aborted"),
        (lambda tx: execute(tx, "SELECT pg_terminate_backend(pg_backend_pid())"), "retrying", ""),
        (lambda tx: (step for step in [1]), "retrying", "returned before it ran"),
    ]
    worker = surehook.Worker(DATABASES[driver], "shop", lease=600)

    @worker.on("order.created")
    def handle(tx: Any, event: Event) -> object:
        ship(tx, event)
        execute(tx, EXPECT_READ_COMMITTED)
        return endings[event.payload["id"]][0](tx)

    for number in range(len(endings)):
        testing.deliver(db, "shop", "order.created", {"id": number})
    testing.deliver(db, "shop", "order.created", b"\xff")
    testing.deliver(db, "shop", "order.lost", {})

    assert [event.payload for event in testing.drain(worker, raise_errors=False)] == [{"id": 0}]
    assert shipped(db) == [0]
    assert [row.payload for row in testing.published(db)] == [{"id": 0}]
    *ended, unreadable, unknown = outcomes(db)
    for outcome, (_, state, cause) in zip(ended, endings, strict=True):
        assert outcome.startswith(state) and re.search(cause, outcome)
    assert unreadable.startswith("parked: the payload is not JSON")
    assert unknown == "parked: no handler is registered for order.lost"
    sql = "SELECT error FROM surehook.inbox WHERE due_at > now() + interval '50 minutes'"
    assert db.execute(sql).fetchall() == [("busy",)]


@pytest.mark.parametrize("driver", DATABASES)
def test_a_handler_that_hangs_loses_its_row_and_its_place(db: Db, driver: str) -> None:
    worker = surehook.Worker(DATABASES[driver], "shop", concurrency=1, lease=2)
    hung: list[threading.Thread] = []
    release = threading.Event()

    @worker.on("order.created")
    def handle(tx: Any, event: Event) -> None:
        ship(tx, event)
        if not hung:
            hung.append(threading.current_thread())
            # It stays busy, so that no idle timeout ends its transaction.
            with suppress(Exception):
                while not release.wait(0.05):
                    execute(tx, "SELECT 1")
            release.wait()

    testing.deliver(db, "shop", "order.created", {"id": 1})
    with running(worker):
        wait_until(lambda: outcomes(db) == ["handled"])
    release.set()
    hung[0].join(WAIT_SECONDS)
    assert shipped(db) == [1]


def test_handlers_run_side_by_side_and_finish_after_sigterm(db: Db) -> None:
    worker = surehook.Worker(URL.replace("postgres:", "postgresql+psycopg:"), "shop", concurrency=3)
    together = threading.Barrier(3, lambda: os.kill(os.getpid(), signal.SIGTERM), WAIT_SECONDS)
    settings: set[tuple[str, ...]] = set()

    @worker.otherwise
    def handle(tx: Db, event: Event) -> None:
        together.wait()
        assert worker._stopping.wait(WAIT_SECONDS)
        ship(tx, event)
        for name in ("transaction_isolation", "idle_in_transaction_session_timeout"):
            settings.update(tx.execute("SELECT current_setting(%s)", [name]))

    for number in range(4):
        testing.deliver(db, "shop", "any", {"id": number})
    worker.run()
    assert sorted(outcomes(db)) == ["handled", "handled", "handled", "pending"]
    assert settings == {("read committed",), ("30s",)}
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_it_waits_for_a_mailbox_that_is_missing(db: Db, caplog: pytest.LogCaptureFixture) -> None:
    worker = surehook.Worker(URL, "shop")
    worker.on("order.created")(ship)
    testing.deliver(db, "shop", "order.created", {"id": 1})
    db.execute("ALTER SCHEMA surehook RENAME TO away")
    with running(worker):
        try:
            wait_until(lambda: "surehook mailbox install" in caplog.text)
        finally:
            db.execute("ALTER SCHEMA away RENAME TO surehook")
        wait_until(lambda: shipped(db) == [1])


def test_threads_that_cannot_connect_do_not_hold_up_the_one_that_can(db: Db) -> None:
    engine = sqlalchemy.create_engine(ENGINE.url, connect_args={"prepare_threshold": None})
    allow_one_connection(engine)
    worker = surehook.Worker(engine, "shop")
    worker.on("order.created")(ship)
    with running(worker):
        ship_one_by_one(db)
        pool = engine.pool
        assert isinstance(pool, sqlalchemy.QueuePool)
        wait_until(lambda: pool.checkedout() == 0)


def test_a_request_gets_its_reply_or_a_timeout_in_its_trace(db: Db) -> None:
    surehook.allow_reply(db, "shop", reply_to="answers", app="asker")
    answering, asking = surehook.Worker(URL, "shop"), surehook.Worker(URL, "answers")
    answering.on("quote")(lambda tx, event: surehook.reply(tx, event, "quoted", 5, tags=["a"]))
    for event_type in ("quoted", surehook.TIMEOUT):
        asking.on(event_type)(lambda tx, event: None)
    with db.transaction():
        patient, hasty = (
            surehook.request(db, "a", "quote", {}, reply_to="answers", timeout=t, traceparent=TRACE)
            for t in (3600, 1e-6)
        )

    asked: dict[str, Any] = {"correlation_id": patient, "traceparent": TRACE}
    testing.deliver(db, "shop", "quote", {}, reply_to="answers", **asked)
    assert [event.kind for event in testing.drain(answering)] == ["request"]
    [reply] = testing.published(db, "quoted")
    assert (reply.app, reply.correlation_id, reply.traceparent) == ("asker", patient, TRACE)
    testing.deliver(db, "answers", "quoted", reply.text, **asked)
    seen = [(it.kind, it.correlation_id, it.traceparent) for it in testing.drain(asking)]
    assert seen == [("reply", patient, TRACE), ("timeout", hasty, TRACE)]


class Base(DeclarativeBase):
    pass


class Shipment(Base):
    __tablename__ = "shipments"
    order_id: Mapped[int] = mapped_column(primary_key=True)


def test_a_sessions_changes_are_flushed_and_its_commit_is_not_the_last_word(db: Db) -> None:
    worker = surehook.Worker(ENGINE, "shop")

    @worker.on("order.created")
    def handle(session: Session, event: Event) -> None:
        session.add(Shipment(order_id=event.payload))
        if event.payload == 2:
            session.commit()
            raise LookupError("after its commit")

    for number in (1, 2):
        testing.deliver(db, "shop", "order.created", number)
    with pytest.raises(LookupError):
        testing.drain(worker)
    assert shipped(db) == [1]


def test_the_helpers_work_inside_the_transaction_of_a_django_test(db: Db) -> None:
    connection = django_db.connection
    worker = surehook.Worker(connection, "shop")
    worker.on("order.created")(ship)
    with transaction.atomic():
        for event_type in ("unknown", "order.created"):
            testing.deliver(connection, "shop", event_type, {"id": 1})
        assert len(testing.drain(worker, raise_errors=False)) == 1
        assert len(testing.published(connection)) == 1
        transaction.set_rollback(True)
    assert outcomes(db) == []


def test_reset_forgets_ids_and_numbers_and_keeps_settings(db: Db) -> None:
    for _ in range(2):
        assert testing.deliver(db, "shop", "t", {}, event_id=1)
        assert not testing.deliver(db, "shop", "t", {}, event_id=1)
        surehook.publish(db, "shop", "t", {}, event_id=1, key="k", allow_autocommit=True)
        assert [row.sequence for row in testing.published(db)] == [1]
        testing.reset(db)
    assert db.execute("SELECT max_attempts FROM surehook.inbox_sources").fetchall() == [(100,)]


def test_a_slip_in_setting_up_is_refused_at_once() -> None:
    async def coroutine(tx: Db, event: Event) -> None: ...

    worker = surehook.Worker(URL, "shop")
    with pytest.raises(ValueError, match="no handlers"):
        worker.run()
    with pytest.raises(TypeError, match=r"surehook\.aio\.Worker"):
        worker.on("t")(coroutine)
    with pytest.raises(TypeError, match="event_type must be"):
        worker.on(ship)  # type: ignore[arg-type]
    worker.on("t")(ship)
    with pytest.raises(ValueError, match="t has a handler already"):
        worker.on("t")(ship)
    with pytest.raises(ValueError, match="lease must be more than zero, and at most 7 days"):
        surehook.Worker(URL, "shop", lease=8 * 86400)
    with pytest.raises(ValueError, match="^the database's URL is not one that libpq can read$"):
        surehook.Worker("mysql://me:secret@127.0.0.1/shop", "shop")
    with pytest.raises(ValueError, match="URL is empty"):
        surehook.Worker("", "shop")
    with pytest.raises(ValueError, match="source must be"):
        surehook.Worker(URL, "")
    with pytest.raises(ValueError, match="source must be"):
        surehook.Receiver(URL, "", "A" * 32)
    with pytest.raises(ValueError, match="16 to 128 bytes, not 0"):
        surehook.Receiver(URL, "shop", "whsec_")
