"""What each driver's module provides."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any, Protocol, TypeVar

from surehook._statement import Statement

T = TypeVar("T")


class NoTransactionError(RuntimeError):
    """The connection is in autocommit, so the call would not commit together with your changes."""

    def __init__(self, opener: str) -> None:
        super().__init__(
            f"there is no transaction: call this inside {opener}. To publish an event that "
            "belongs with no other change, pass allow_autocommit=True"
        )


def wrong_kind(database: object, expected: str) -> TypeError:
    return TypeError(
        f"expected {expected}, not {type(database).__name__}. Blocking connections go with "
        "`surehook`, and those of asyncio with `surehook.aio`"
    )


class Connection(Protocol):
    """A connection that a worker or a receiver keeps for itself."""

    def transaction(self) -> AbstractContextManager[object]:
        """A transaction at READ COMMITTED, whatever the database's default is."""

    def run(self, statement: Statement[T]) -> T: ...

    def for_handler(self) -> AbstractContextManager[Any]:
        """The open transaction, in the form that a handler gets."""

    def fileno(self) -> int: ...

    def close(self) -> None: ...


class AsyncConnection(Protocol):
    """A `Connection` for asyncio."""

    def transaction(self) -> AbstractAsyncContextManager[object]: ...

    async def run(self, statement: Statement[T]) -> T: ...

    def for_handler(self) -> AbstractAsyncContextManager[Any]: ...

    async def close(self) -> None: ...


class Driver(Protocol):
    def run(self, database: Any, statement: Statement[T]) -> T: ...

    async def run_async(self, database: Any, statement: Statement[T]) -> T: ...

    def connector(self, database: Any) -> Callable[[], Connection]: ...

    def async_connector(self, database: Any) -> Callable[[], Awaitable[AsyncConnection]]: ...
