"""Django, whose connections are blocking, and each belong to a thread."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NoReturn, TypeVar

from django.db import connections, transaction

from surehook._drivers.interface import NoTransactionError, wrong_kind
from surehook._statement import Statement, nothing

T = TypeVar("T")

_READ_COMMITTED = Statement("SET TRANSACTION ISOLATION LEVEL READ COMMITTED", {}, nothing)


def run(database: Any, statement: Statement[T]) -> T:
    if not hasattr(database, "get_autocommit"):
        raise wrong_kind(database, "django.db.connection")
    if statement.needs_transaction and database.get_autocommit():
        raise NoTransactionError("`transaction.atomic()`")
    with database.cursor() as cursor:
        cursor.execute(statement.pyformat, statement.parameters)
        return statement.read(cursor.fetchall() if cursor.description else [])


async def run_async(database: Any, statement: Statement[T]) -> T:
    async_connector(database)


class Connection:
    """The calling thread's connection, which is also the one that its models use."""

    def __init__(self, alias: str) -> None:
        self._connection = connections[alias]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        # Under `drain`, this may be inside the transaction of a TestCase.
        is_outermost = not self._connection.in_atomic_block
        with transaction.atomic(using=self._connection.alias):
            if is_outermost:
                self.run(_READ_COMMITTED)
            yield

    def run(self, statement: Statement[T]) -> T:
        return run(self._connection, statement)

    def for_handler(self) -> AbstractContextManager[Any]:
        return nullcontext(self._connection)

    def fileno(self) -> int:
        self._connection.ensure_connection()
        return int(self._connection.connection.fileno())

    def close(self) -> None:
        if not self._connection.in_atomic_block:
            self._connection.close()


def connector(database: Any) -> Callable[[], Connection]:
    alias = database.alias
    return lambda: Connection(alias)


def async_connector(database: Any) -> NoReturn:
    raise wrong_kind(database, "a connection of psycopg or SQLAlchemy")
