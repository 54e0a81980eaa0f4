import asyncio
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import psycopg
import pydantic
import pytest
import surehook
from django import db as django_db
from django.db import transaction
from psycopg.rows import dict_row
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import Session, scoped_session, sessionmaker
from support import ENGINE, TRACE, URL, Db, async_engine
from surehook import aio, testing
from surehook.aio import testing as aio_testing

ID = UUID(int=7)
LATER = datetime(2040, 1, 2, 3, 4, 5, tzinfo=UTC)
OPTIONS: dict[str, Any] = {"key": 7, "tags": ["a\\b", 5], "channels": [], "deliver_at": LATER}


def texts(db: Db) -> list[str]:
    return [row.text for row in testing.published(db)]


def test_psycopg_publishes_only_in_a_transaction_that_commits(db: Db) -> None:
    with pytest.raises(surehook.NoTransactionError, match=r"connection\.transaction"):
        surehook.publish(db, "shop", "t", "outside")
    with pytest.raises(surehook.NoTransactionError):
        surehook.lock(db.cursor(), [1, 2])
    with db.transaction(force_rollback=True):
        surehook.publish(db, "shop", "t", "rolled back")
    surehook.publish(db, "shop", "t", "asked for", allow_autocommit=True)

    # It would prepare at once, which PgBouncer's next connection would not know.
    with psycopg.connect(URL, row_factory=dict_row, prepare_threshold=0) as own:
        for _ in range(3):
            surehook.lock(own, ["a", ID])
            assert surehook.publish(own.cursor(), "shop", "t", "once", event_id=ID) == str(ID)
            own.commit()
    assert texts(db) == ["asked for", "once"]


def test_sqlalchemy_publishes_only_in_a_transaction_that_commits(db: Db) -> None:
    with Session(ENGINE) as session:
        surehook.publish(session, "shop", "t", "rolled back")
    with ENGINE.begin() as connection:
        surehook.publish(connection, "shop", "t", "connection :x %s", **OPTIONS)
    scoped = scoped_session(sessionmaker(ENGINE))
    surehook.publish(scoped, "shop", "t", "session")
    scoped.commit()
    with Session(ENGINE.execution_options(isolation_level="AUTOCOMMIT")) as session:
        with pytest.raises(surehook.NoTransactionError, match="AUTOCOMMIT"):
            surehook.publish(session, "shop", "t", "outside")
    with pytest.raises(TypeError, match="a Session or a Connection, not Engine"):
        surehook.publish(ENGINE, "shop", "t", "engine")  # type: ignore[arg-type]
    assert texts(db) == ["connection :x %s", "session"]


def test_django_publishes_only_in_a_transaction_that_commits(db: Db) -> None:
    with pytest.raises(surehook.NoTransactionError, match="atomic"):
        surehook.publish(django_db.connection, "shop", "t", "outside")
    with transaction.atomic():
        surehook.publish(django_db.connections["default"], "shop", "t", "100%", **OPTIONS)
        with transaction.atomic():
            surehook.publish(django_db.connection, "shop", "t", "rolled back")
            transaction.set_rollback(True)
    assert texts(db) == ["100%"]


def test_asyncio_publishes_only_in_a_transaction_that_commits(db: Db) -> None:
    async def main() -> None:
        async with await psycopg.AsyncConnection.connect(URL, autocommit=True) as connection:
            with pytest.raises(surehook.NoTransactionError):
                await aio.publish(connection, "shop", "t", "outside")
            with pytest.raises(TypeError, match=r"surehook\.aio"):
                surehook.publish(connection, "shop", "t", "blocking")  # type: ignore[arg-type]
            async with connection.transaction():
                await aio.publish(connection, "shop", "t", "psycopg", **OPTIONS)

        async with AsyncSession(async_engine()) as session:
            await aio.publish(session, "shop", "t", "rolled back")
            assert len(await aio_testing.published(session)) == 2
            await session.rollback()
            await aio.publish(session, "shop", "t", "session", **OPTIONS)
            await session.commit()
        async with async_engine().execution_options(isolation_level="AUTOCOMMIT").begin() as bare:
            with pytest.raises(surehook.NoTransactionError):
                await aio.publish(bare, "shop", "t", "outside")

    asyncio.run(main())
    assert texts(db) == ["psycopg", "session"]


@dataclass
class Line:
    price: Decimal


class Customer(pydantic.BaseModel):
    id: UUID


def test_it_takes_what_people_pass(db: Db) -> None:
    delicate = '{"x":18014398509481985, "f":3.0,"s":"\\u00E9é"}\r\n'
    rich = {
        "on": date(2030, 1, 2),
        "line": Line(Decimal("1.10")),
        "by": Customer(id=ID),
        "n": "\0é",
    }
    with db.transaction():
        for payload in (delicate, delicate.encode(), rich):
            surehook.publish(db, ID, "t", payload, **OPTIONS)
        surehook.publish(db, "shop", "other", [1], tags="vip", traceparent=TRACE)

    written = f'{{"on":"2030-01-02","line":{{"price":"1.10"}},"by":{{"id":"{ID}"}},"n":"\\u0000é"}}'
    assert texts(db) == [delicate, delicate, written, "[1]"]
    third = testing.published(db, "t")[2]
    assert (third.app, third.key, third.sequence) == (str(ID), "7", 3)
    assert (third.tags, third.channels, third.deliver_at) == (["a\\b", "5"], [], LATER)
    [other] = testing.published(db, "other")
    assert (other.payload, other.tags, other.traceparent) == ([1], ["vip"], TRACE)


def test_a_slip_is_refused_by_name(db: Db) -> None:
    slips: list[tuple[object, dict[str, Any], str]] = [
        (None, {}, "payload must not be None"),
        (b"\xff", {}, "payload must be UTF-8"),
        ({"n": float("nan")}, {}, "not JSON compliant"),
        ({"n": {1}}, {}, "payload has a set"),
        ({}, {"key": True}, "key must be a str, an int or a UUID"),
        ({}, {"event_id": 1.5}, "event_id must be"),
        (
            {},
            {"deliver_at": datetime(2040, 1, 1)},
            "deliver_at must be a datetime with a time zone",
        ),
        ({}, {"tags": ["a b"]}, "each of tags must be"),
        ({}, {"traceparent": "abc"}, "traceparent must be"),
    ]
    for payload, options, cause in slips:
        with pytest.raises((TypeError, ValueError, psycopg.DataError), match=cause):
            surehook.publish(db, "shop", "t", payload, allow_autocommit=True, **options)
    assert texts(db) == []
