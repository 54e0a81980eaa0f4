"""psycopg 3. No statement is prepared, since PgBouncer's transaction mode may not allow that."""

import re
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row

from surehook._drivers.interface import NoTransactionError, wrong_kind
from surehook._statement import Statement

T = TypeVar("T")

# Without these, a server that has vanished would be waited for for many minutes.
_TIME_LIMITS = {"connect_timeout": "10", "tcp_user_timeout": "30000", "keepalives_idle": "10"}


def run(database: Any, statement: Statement[T]) -> T:
    connection = database.connection if isinstance(database, psycopg.Cursor) else database
    if not isinstance(connection, psycopg.Connection):
        raise wrong_kind(database, "a Connection or a Cursor")
    _check_transaction(connection, statement)
    with psycopg.Cursor(connection, row_factory=tuple_row) as cursor:
        cursor.execute(statement.pyformat, statement.parameters, prepare=False)
        return statement.read(cursor.fetchall() if cursor.description else [])


async def run_async(database: Any, statement: Statement[T]) -> T:
    connection = database.connection if isinstance(database, psycopg.AsyncCursor) else database
    if not isinstance(connection, psycopg.AsyncConnection):
        raise wrong_kind(database, "an AsyncConnection or an AsyncCursor")
    _check_transaction(connection, statement)
    async with psycopg.AsyncCursor(connection, row_factory=tuple_row) as cursor:
        await cursor.execute(statement.pyformat, statement.parameters, prepare=False)
        return statement.read(await cursor.fetchall() if cursor.description else [])


def _check_transaction(connection: psycopg.BaseConnection[Any], statement: Statement[T]) -> None:
    is_idle = connection.info.transaction_status == TransactionStatus.IDLE
    if statement.needs_transaction and connection.autocommit and is_idle:
        raise NoTransactionError("`connection.transaction()`")


def _conninfo(url: object) -> str:
    if not isinstance(url, str):
        raise TypeError(f"expected a URL to open connections with, not a {type(url).__name__}")
    if not url.strip():
        # For a variable that is not set, libpq would quietly use its defaults: another database.
        raise ValueError("the database's URL is empty")
    try:
        # A URL that was written for SQLAlchemy names its driver.
        given = conninfo_to_dict(re.sub(r"^(postgres(?:ql)?)\+\w+:", r"\1:", url.strip()))
    except psycopg.ProgrammingError:
        # libpq's message may quote the password.
        raise ValueError("the database's URL is not one that libpq can read") from None
    return make_conninfo("", **{**_TIME_LIMITS, **given})


class Connection:
    def __init__(self, conninfo: str) -> None:
        # In autocommit, whatever a handler ran after a ROLLBACK of its own would be committed.
        self._connection = psycopg.connect(conninfo, prepare_threshold=None)
        self._connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED

    def transaction(self) -> AbstractContextManager[object]:
        return self._connection.transaction()

    def run(self, statement: Statement[T]) -> T:
        return run(self._connection, statement)

    def for_handler(self) -> AbstractContextManager[Any]:
        return nullcontext(self._connection)

    def fileno(self) -> int:
        return self._connection.fileno()

    def close(self) -> None:
        self._connection.close()


class AsyncConnection:
    def __init__(self, connection: psycopg.AsyncConnection[Any]) -> None:
        self._connection = connection

    def transaction(self) -> AbstractAsyncContextManager[object]:
        return self._connection.transaction()

    async def run(self, statement: Statement[T]) -> T:
        return await run_async(self._connection, statement)

    def for_handler(self) -> AbstractAsyncContextManager[Any]:
        return nullcontext(self._connection)

    async def close(self) -> None:
        await self._connection.close()


def connector(database: Any) -> Callable[[], Connection]:
    conninfo = _conninfo(database)
    return lambda: Connection(conninfo)


def async_connector(database: Any) -> Callable[[], Awaitable[AsyncConnection]]:
    conninfo = _conninfo(database)

    async def connect() -> AsyncConnection:
        connection = await psycopg.AsyncConnection.connect(conninfo, prepare_threshold=None)
        await connection.set_isolation_level(psycopg.IsolationLevel.READ_COMMITTED)
        return AsyncConnection(connection)

    return connect
