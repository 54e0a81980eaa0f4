"""A statement that any driver can run, with or without asyncio."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Rows = Sequence[Sequence[Any]]


@dataclass(frozen=True)
class Statement(Generic[T]):
    sql: str
    """Its parameters are written `:name`, and its casts `CAST(value AS type)`."""
    parameters: Mapping[str, object]
    read: Callable[[Rows], T]
    needs_transaction: bool = False

    @property
    def pyformat(self) -> str:
        """The SQL with its parameters written `%(name)s`."""
        return re.sub(r":(\w+)", r"%(\1)s", self.sql)


def first_value(rows: Rows) -> Any:
    return rows[0][0]


def nothing(_rows: Rows) -> None:
    return None


_EXPRESSIONS = {
    "seconds": "make_interval(secs => CAST({} AS float8))",
    "seconds from now": "clock_timestamp() + make_interval(secs => CAST({} AS float8))",
}


def call(
    function: str,
    read: Callable[[Rows], T],
    needs_transaction: bool = False,
    **arguments: tuple[str, object],
) -> Statement[T]:
    """Calls a function of the mailbox. Each argument is its SQL type and its value."""
    parameters, listed = {}, []
    for name, (sql_type, value) in arguments.items():
        # An argument that is left out keeps its default, which lets `publish` take its short cut.
        if value is not None:
            parameters[name] = value
            expression = _EXPRESSIONS.get(sql_type, f"CAST({{}} AS {sql_type})")
            listed.append(f"{name} => {expression.format(':' + name)}")
    sql = f"SELECT surehook.{function}({', '.join(listed)})"
    return Statement(sql, parameters, read, needs_transaction)
