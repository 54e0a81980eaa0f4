"""One of an asyncio worker's connections."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from surehook import _attempt
from surehook._attempt import STATEMENT_SECONDS, Claim, Overdue
from surehook._drivers.interface import AsyncConnection
from surehook._event import Event

T = TypeVar("T")

# The event loop keeps only weak references to its tasks.
_abandoned: set[asyncio.Task[Any]] = set()


class Slot:
    def __init__(
        self, connect: Callable[[], Awaitable[AsyncConnection]], source: str, lease: float
    ) -> None:
        self._connect = connect
        self._source = source
        self._lease = lease
        self._connection: AsyncConnection | None = None

    async def claim(self) -> Claim | None:
        statement = _attempt.claim(self._source, self._lease)
        return await self._transact(lambda connection: connection.run(statement))

    async def handle(
        self,
        claim: Claim,
        handler_for: Callable[[Event], Callable[[Any, Event], Awaitable[object]]],
    ) -> Exception | None:
        """Gives the attempt's error, once that is recorded."""

        async def attempt(connection: AsyncConnection) -> None:
            await connection.run(_attempt.begin(claim, self._lease))
            async with connection.for_handler() as tx:
                with _attempt.rollback_is_failure():
                    await handler_for(claim.event)(tx, claim.event)
            await connection.run(_attempt.END)

        try:
            await self._transact(attempt, is_attempt=True)
        except Exception as error:
            await self._fail(claim, error)
            return error
        return None

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await _close(connection)

    async def _fail(self, claim: Claim, error: Exception) -> None:
        async def record(connection: AsyncConnection) -> str | None:
            await connection.run(_attempt.LIMIT)
            return await connection.run(_attempt.fail(claim, error))

        state: str | None = _attempt.UNRECORDED
        # The error may be the loss of the connection, so there is a second try on a new one.
        for _ in range(2):
            with suppress(Exception):
                state = await self._transact(record)
                break
        _attempt.log_failure(claim, error, state)

    async def _transact(
        self, work: Callable[[AsyncConnection], Awaitable[T]], *, is_attempt: bool = False
    ) -> T:
        """Work that is overdue is cancelled and not waited for, since it may ignore that."""
        connection = self._connection = self._connection or await self._connect()

        async def transact() -> T:
            try:
                async with connection.transaction():
                    return await work(connection)
            finally:
                if connection is not self._connection:
                    await _close(connection)

        task = asyncio.create_task(transact())
        try:
            await asyncio.wait([task], timeout=self._lease if is_attempt else STATEMENT_SECONDS)
        finally:
            if not task.done():
                self._connection = None
                _abandon(task)
        if not task.done():
            raise Overdue(self._lease) if is_attempt else TimeoutError("the database is silent")
        if task.cancelled():
            raise RuntimeError("the handler was cancelled")
        if task.exception() and not is_attempt:
            await self.close()
        return task.result()


def _abandon(task: asyncio.Task[Any]) -> None:
    task.cancel()
    _abandoned.add(task)
    task.add_done_callback(_abandoned.discard)


async def _close(connection: AsyncConnection) -> None:
    with suppress(Exception):
        await connection.close()
