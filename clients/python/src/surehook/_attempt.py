"""The statements of one attempt at a row, and what is logged about it."""

import logging
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Final

import psycopg

from surehook._event import Event
from surehook._failure import Park, Retry
from surehook._statement import Rows, Statement, call, first_value, nothing

log: Final = logging.getLogger("surehook")

STATEMENT_SECONDS: Final = 30.0
"""The limit for one of the library's own transactions."""

UNRECORDED: Final = "due again when its lease ends"
"""What is logged in place of a row's state if its failure could not be recorded."""

_COLUMNS: Final = [field.name for field in fields(Event)]


@dataclass(frozen=True)
class Claim:
    token: str
    event: Event


class Overdue(Exception):
    def __init__(self, lease: float) -> None:
        super().__init__(f"the handler outlasted its lease of {lease:g} s")


def claim(source: str, lease: float) -> Statement[Claim | None]:
    sql = f"""SELECT CAST(token AS text), {", ".join(_COLUMNS)}
        FROM surehook._claim_for_worker(CAST(:source AS text), CAST(:lease AS float8))"""
    return Statement(sql, {"source": source, "lease": lease}, _read_claim)


def _read_claim(rows: Rows) -> Claim | None:
    if not rows:
        return None
    token, *values = rows[0]
    columns = dict(zip(_COLUMNS, values, strict=True))
    columns["body"] = bytes(columns["body"])
    return Claim(token, Event(**columns))


def begin(claim: Claim, lease: float) -> Statement[None]:
    return call(
        "_begin_attempt",
        nothing,
        id=("bigint", claim.event.id),
        token=("uuid", claim.token),
        seconds=("float8", lease),
    )


END: Final = call("_end_attempt", nothing)
LIMIT: Final = call("_limit_transaction", nothing, seconds=("float8", STATEMENT_SECONDS))


@contextmanager
def rollback_is_failure() -> Iterator[None]:
    """psycopg's transaction swallows its `Rollback`, so the attempt would seem a success."""
    try:
        yield
    except psycopg.Rollback as error:
        raise RuntimeError("the handler rolled back") from error


def fail(claim: Claim, error: BaseException) -> Statement[str | None]:
    """Gives the row's new state, or None if the claim was overtaken."""
    is_ours = isinstance(error, Park | Retry | Overdue)
    cause = str(error) if is_ours else f"{type(error).__name__}: {error}"
    return call(
        "fail",
        first_value,
        id=("bigint", claim.event.id),
        token=("uuid", claim.token),
        error=("text", cause[:2000].replace("\0", "\ufffd").encode(errors="replace").decode()),
        retry_in=("seconds", error.seconds if isinstance(error, Retry) else None),
        park=("boolean", isinstance(error, Park)),
    )


def log_failure(claim: Claim, error: BaseException, state: str | None) -> None:
    event = claim.event
    log.log(
        logging.ERROR if state == "parked" else logging.WARNING,
        "inbox row %s (%s in %s) failed in attempt %s, and is %s",
        event.id,
        event.event_type,
        event.source,
        event.attempt,
        state or "no longer this worker's",
        exc_info=error,
    )


def wait_after_outage(source: str, error: Exception, faults: int) -> float:
    """Logs a claim that failed, and gives the seconds until the next."""
    log.warning("cannot read inbox source %s: %s", source, describe(error))
    return min(0.1 * 2.0 ** min(faults, 10), 5) * random.uniform(0.5, 1)


def describe(error: Exception) -> str:
    """A database's error, with advice if the schema or one of its functions is missing."""
    states = {getattr(cause, "sqlstate", None) for cause in (error, error.__cause__)}
    if states & {"3F000", "42883"}:
        return "the mailbox is missing or outdated: run `surehook mailbox install --database URL`"
    return str(error) or type(error).__name__
