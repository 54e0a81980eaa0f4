"""SQLAlchemy 2. Its asyncio extension needs greenlet, so that is imported only where it is used."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    asynccontextmanager,
    contextmanager,
)
from typing import TYPE_CHECKING, Any, Final, TypeVar

import sqlalchemy
from sqlalchemy.orm import Session, scoped_session

from surehook._drivers.interface import NoTransactionError, wrong_kind
from surehook._statement import Statement

if TYPE_CHECKING:
    from sqlalchemy.ext import asyncio as sqlalchemy_asyncio

T = TypeVar("T")

# A handler's `session.commit()` and `session.rollback()` then end only a savepoint.
_JOIN_MODE: Final = "create_savepoint"


def run(database: Any, statement: Statement[T]) -> T:
    is_session = isinstance(database, Session | scoped_session)
    connection = database.connection() if is_session else database
    if not isinstance(connection, sqlalchemy.Connection):
        raise wrong_kind(database, "a Session or a Connection")
    if statement.needs_transaction and connection.connection.autocommit:
        raise NoTransactionError("a transaction whose isolation level is not AUTOCOMMIT")
    result = connection.execute(sqlalchemy.text(statement.sql), statement.parameters)
    return statement.read(result.all() if result.returns_rows else [])


async def run_async(database: Any, statement: Statement[T]) -> T:
    if not hasattr(database, "run_sync"):
        raise wrong_kind(database, "an AsyncSession or an AsyncConnection")
    result: T = await database.run_sync(run, statement)
    return result


def _check_alive(connection: "sqlalchemy.Connection | sqlalchemy_asyncio.AsyncConnection") -> None:
    """SQLAlchemy would quietly reconnect, at the engine's own isolation level."""
    if connection.invalidated:
        raise ConnectionError("the connection was lost")


class Connection:
    def __init__(self, engine: sqlalchemy.Engine) -> None:
        self._connection = engine.connect().execution_options(isolation_level="READ COMMITTED")
        # A handler that hangs never closes it, and would keep its place in the pool for good.
        self._connection.detach()

    def transaction(self) -> AbstractContextManager[object]:
        return self._connection.begin()

    def run(self, statement: Statement[T]) -> T:
        return run(self._connection, statement)

    @contextmanager
    def for_handler(self) -> Iterator[Session]:
        with Session(self._connection, join_transaction_mode=_JOIN_MODE) as session:
            yield session
            session.commit()

    def fileno(self) -> int:
        _check_alive(self._connection)
        return int(self._connection.connection.fileno())

    def close(self) -> None:
        self._connection.close()


class AsyncConnection:
    def __init__(self, connection: "sqlalchemy_asyncio.AsyncConnection") -> None:
        self._connection = connection

    def transaction(self) -> AbstractAsyncContextManager[object]:
        _check_alive(self._connection)
        return self._connection.begin()

    async def run(self, statement: Statement[T]) -> T:
        return await run_async(self._connection, statement)

    @asynccontextmanager
    async def for_handler(self) -> AsyncIterator[Any]:
        from sqlalchemy.ext.asyncio import AsyncSession

        async with AsyncSession(self._connection, join_transaction_mode=_JOIN_MODE) as session:
            yield session
            await session.commit()

    async def close(self) -> None:
        await self._connection.close()


def connector(database: Any) -> Callable[[], Connection]:
    if not isinstance(database, sqlalchemy.Engine):
        raise wrong_kind(database, "an Engine")
    return lambda: Connection(database)


def async_connector(database: Any) -> Callable[[], Awaitable[AsyncConnection]]:
    from sqlalchemy.ext.asyncio import AsyncEngine

    if not isinstance(database, AsyncEngine):
        raise wrong_kind(database, "an AsyncEngine")

    async def connect() -> AsyncConnection:
        connection = await database.connect()
        return AsyncConnection(await connection.execution_options(isolation_level="READ COMMITTED"))

    return connect
