"""The worker that runs `async def` handlers."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Generic, TypeVar, Unpack, overload

import psycopg
from psycopg.rows import TupleRow

from surehook import _attempt
from surehook._attempt import Claim
from surehook._drivers import driver_of
from surehook._event import Event
from surehook._handlers import STOP_CHECK_SECONDS, BaseWorker, Settings
from surehook.aio._slot import Slot

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncEngine, AsyncSession

Tx = TypeVar("Tx")


class Worker(BaseWorker[Callable[[Tx, Event], Awaitable[object]]], Generic[Tx]):
    """`surehook.Worker` for `async def` handlers.

    With a URL they get a psycopg `AsyncConnection`, and with an `AsyncEngine` an `AsyncSession`.
    """

    @overload
    def __init__(
        self: "Worker[psycopg.AsyncConnection[TupleRow]]",
        database: str,
        source: str,
        **settings: Unpack[Settings],
    ) -> None: ...

    @overload
    def __init__(
        self: "Worker[AsyncSession]",
        database: "AsyncEngine",
        source: str,
        **settings: Unpack[Settings],
    ) -> None: ...

    def __init__(self, database: object, source: str, **settings: Unpack[Settings]) -> None:
        super().__init__(source, **settings)
        self._connect = driver_of(database).async_connector(database)
        # One idle task polls at a time, so being idle costs the same at any concurrency.
        self._turn_to_poll = asyncio.Lock()

    async def run(self) -> None:
        """Works until `stop`, SIGTERM or its cancellation, and lets the running handlers finish.

        Faults of the database are logged and waited out.
        """
        with self._running():
            working = asyncio.gather(*(self._work() for _ in range(self._concurrency)))
            try:
                await asyncio.shield(working)
            except asyncio.CancelledError:
                self.stop()
                await working
                raise

    def _new_slot(self) -> Slot:
        return Slot(self._connect, self._source, self._lease)

    async def _work(self) -> None:
        slot = self._new_slot()
        try:
            while claim := await self._next_claim(slot):
                await slot.handle(claim, self._handler_for)
        finally:
            await slot.close()

    async def _next_claim(self, slot: Slot) -> Claim | None:
        """Waits for a row, and gives None once it is time to stop."""
        faults = 0
        while not self._stopping.is_set():
            try:
                if claim := await slot.claim():
                    return claim
                faults = 0
                return await self._poll(slot)
            except Exception as error:
                # It waits without the turn, since other tasks' connections may be working.
                await self._pause(_attempt.wait_after_outage(self._source, error, faults))
                faults += 1
        return None

    async def _poll(self, slot: Slot) -> Claim | None:
        async with self._turn_to_poll:
            while not self._stopping.is_set():
                if claim := await slot.claim():
                    return claim
                await self._pause(self._poll_every)
        return None

    async def _pause(self, seconds: float) -> None:
        """`stop` may come from a signal or another thread, so it is looked for in between."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0 and not self._stopping.is_set():
            await asyncio.sleep(min(left, STOP_CHECK_SECONDS))
