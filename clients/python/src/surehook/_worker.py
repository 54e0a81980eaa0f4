"""The worker that runs blocking handlers, each in a thread."""

import inspect
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar, Unpack, overload

import psycopg
from psycopg.rows import TupleRow

from surehook import _attempt
from surehook._attempt import Claim, Overdue
from surehook._drivers import DjangoConnection, driver_of
from surehook._event import Event
from surehook._handlers import STOP_CHECK_SECONDS, BaseWorker, Settings
from surehook._slot import Slot

if TYPE_CHECKING:
    from sqlalchemy import Engine
    from sqlalchemy.orm import Session

Tx = TypeVar("Tx")


class Worker(BaseWorker[Callable[[Tx, Event], object]], Generic[Tx]):
    """Handles one source of the inbox. Any number of processes may run one.

    A handler's changes, what it publishes and its row's handled mark commit together. `database`
    decides the form in which it gets that transaction:

    - with a URL, a psycopg connection;
    - with an SQLAlchemy engine, a session;
    - with `django.db.connection`, that connection, inside `atomic()`.
    """

    @overload
    def __init__(
        self: "Worker[psycopg.Connection[TupleRow]]",
        database: str,
        source: str,
        **settings: Unpack[Settings],
    ) -> None: ...

    @overload
    def __init__(
        self: "Worker[Session]", database: "Engine", source: str, **settings: Unpack[Settings]
    ) -> None: ...

    @overload
    def __init__(
        self: "Worker[Any]", database: DjangoConnection, source: str, **settings: Unpack[Settings]
    ) -> None: ...

    def __init__(self, database: object, source: str, **settings: Unpack[Settings]) -> None:
        super().__init__(source, **settings)
        self._connect = driver_of(database).connector(database)
        # One idle thread polls at a time, so being idle costs the same at any concurrency.
        self._turn_to_poll = threading.Lock()

    def run(self) -> None:
        """Works until `stop`, SIGTERM or SIGINT, and then lets the running handlers finish.

        Faults of the database are logged and waited out.
        """
        with self._running():
            threads = dict(self._start() for _ in range(self._concurrency))
            while threads:
                time.sleep(STOP_CHECK_SECONDS)
                for slot, thread in list(threads.items()):
                    if slot.abandon_if_overdue():
                        del threads[slot]
                        threads.update([self._start(overdue=slot.handling)])
                    elif not thread.is_alive():
                        del threads[slot]

    def _register(
        self, event_type: str | None, handler: Callable[[Tx, Event], object]
    ) -> Callable[[Tx, Event], object]:
        if inspect.iscoroutinefunction(handler):
            raise TypeError("an `async def` handler needs surehook.aio.Worker")
        return super()._register(event_type, handler)

    def _new_slot(self) -> Slot:
        return Slot(self._connect, self._source, self._lease)

    def _start(self, overdue: Claim | None = None) -> tuple[Slot, threading.Thread]:
        slot = self._new_slot()
        # As a daemon, a handler that never returns does not keep the process from ending.
        thread = threading.Thread(
            target=self._work, args=(slot, overdue), name=f"surehook-{self._source}", daemon=True
        )
        thread.start()
        return slot, thread

    def _work(self, slot: Slot, overdue: Claim | None) -> None:
        if overdue:
            slot.fail(overdue, Overdue(self._lease))
        while claim := self._next_claim(slot):
            slot.handle(claim, self._handler_for)
        slot.close()

    def _next_claim(self, slot: Slot) -> Claim | None:
        """Waits for a row, and gives None once it is time to stop."""
        faults = 0
        while self._goes_on(slot):
            try:
                if claim := slot.claim():
                    return claim
                faults = 0
                return self._poll(slot)
            except Exception as error:
                # It waits without the turn, since other threads' connections may be working.
                self._stopping.wait(_attempt.wait_after_outage(self._source, error, faults))
                faults += 1
        return None

    def _poll(self, slot: Slot) -> Claim | None:
        with self._turn_to_poll:
            while self._goes_on(slot):
                if claim := slot.claim():
                    return claim
                self._stopping.wait(self._poll_every)
        return None

    def _goes_on(self, slot: Slot) -> bool:
        return not (self._stopping.is_set() or slot.is_abandoned)
