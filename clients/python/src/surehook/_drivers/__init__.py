"""Runs statements through the caller's own driver. Only a driver that is in use is imported."""

from collections.abc import Callable, Coroutine
from importlib import import_module
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar

import psycopg

from surehook._drivers.interface import Driver, NoTransactionError
from surehook._statement import Statement

if TYPE_CHECKING:
    import sqlalchemy
    from sqlalchemy import orm
    from sqlalchemy.ext import asyncio as sqlalchemy_asyncio

__all__ = ["AsyncDatabase", "Database", "NoTransactionError", "awaitable", "blocking", "driver_of"]

P = ParamSpec("P")
T = TypeVar("T")


class DjangoConnection(Protocol):
    """`django.db.connection`, or one of `django.db.connections`."""

    def get_autocommit(self) -> bool: ...


Database: TypeAlias = """(
    psycopg.Connection[Any] | psycopg.Cursor[Any] | DjangoConnection
    | sqlalchemy.Connection | orm.Session | orm.scoped_session[Any]
)"""
AsyncDatabase: TypeAlias = """(
    psycopg.AsyncConnection[Any] | psycopg.AsyncCursor[Any]
    | sqlalchemy_asyncio.AsyncConnection | sqlalchemy_asyncio.AsyncSession
)"""


def driver_of(database: object) -> Driver:
    """The module for the library that an object comes from. A URL is opened by psycopg."""
    libraries = {cls.__module__.partition(".")[0] for cls in type(database).__mro__}
    if isinstance(database, str):
        libraries = {"psycopg"}
    for library in libraries & {"psycopg", "sqlalchemy", "django"}:
        driver: Driver = import_module(f"{__name__}.for_{library}")
        return driver
    kind = f"{type(database).__module__}.{type(database).__name__}"
    raise TypeError(f"expected a connection of psycopg 3, SQLAlchemy or Django, not a {kind}")


def blocking(build: Callable[P, Statement[T]]) -> Callable[Concatenate[Database, P], T]:
    def function(database: Database, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return driver_of(database).run(database, build(*args, **kwargs))

    function.__name__, function.__doc__ = build.__name__, build.__doc__
    return function


def awaitable(
    build: Callable[P, Statement[T]],
) -> Callable[Concatenate[AsyncDatabase, P], Coroutine[Any, Any, T]]:
    async def function(database: AsyncDatabase, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await driver_of(database).run_async(database, build(*args, **kwargs))

    function.__name__, function.__doc__ = build.__name__, build.__doc__
    return function
