"""One of a worker's connections, and the row that it is handling."""

import inspect
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from surehook import _attempt
from surehook._attempt import STATEMENT_SECONDS, Claim
from surehook._drivers.interface import Connection
from surehook._event import Event


class Slot:
    """It is used by one thread. Only `abandon_if_overdue` is for another."""

    def __init__(self, connect: Callable[[], Connection], source: str, lease: float) -> None:
        self._connect = connect
        self._source = source
        self._lease = lease
        self._connection: Connection | None = None
        self._lock = threading.Lock()
        # While a transaction is open: its deadline, and a copy of its socket.
        self._watched: tuple[float, socket.socket] | None = None
        self.handling: Claim | None = None
        self.is_abandoned = False

    def claim(self) -> Claim | None:
        self.handling = None
        try:
            with self._transaction(STATEMENT_SECONDS) as connection:
                return connection.run(_attempt.claim(self._source, self._lease))
        except Exception:
            self.close()
            raise

    def handle(
        self, claim: Claim, handler_for: Callable[[Event], Callable[[Any, Event], object]]
    ) -> BaseException | None:
        """Gives the attempt's error, once that is recorded."""
        self.handling = claim
        try:
            handler = handler_for(claim.event)
            with self._transaction(self._lease) as connection:
                connection.run(_attempt.begin(claim, self._lease))
                with connection.for_handler() as tx, _attempt.rollback_is_failure():
                    _call(handler, tx, claim.event)
                connection.run(_attempt.END)
        except BaseException as error:
            if not self.is_abandoned:
                self.fail(claim, error)
            return error
        return None

    def fail(self, claim: Claim, error: BaseException) -> None:
        self.handling = None
        state = None
        # The error may be the loss of the connection, so there is a second try on a new one.
        for _ in range(2):
            try:
                with self._transaction(STATEMENT_SECONDS) as connection:
                    connection.run(_attempt.LIMIT)
                    state = connection.run(_attempt.fail(claim, error))
                break
            except Exception:
                state = _attempt.UNRECORDED
                self.close()
        _attempt.log_failure(claim, error, state)

    def abandon_if_overdue(self) -> bool:
        """A thread cannot be stopped, so this cuts its connection, which rolls its work back."""
        with self._lock:
            if self._watched and time.monotonic() > self._watched[0]:
                self.is_abandoned = True
                with suppress(OSError):
                    self._watched[1].shutdown(socket.SHUT_RDWR)
        return self.is_abandoned

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            with suppress(Exception):
                connection.close()

    @contextmanager
    def _transaction(self, seconds: float) -> Iterator[Connection]:
        connection = self._connection = self._connection or self._connect()
        with socket.socket(fileno=socket.dup(connection.fileno())) as copy:
            self._watched = (time.monotonic() + seconds, copy)
            try:
                with connection.transaction():
                    yield connection
            finally:
                with self._lock:
                    self._watched = None


def _call(handler: Callable[[Any, Event], object], tx: object, event: Event) -> None:
    result = handler(tx, event)
    # Such a handler has done nothing yet, so its row must not be marked as handled.
    if inspect.isawaitable(result) or inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise TypeError("the handler returned before it ran: `async def` needs surehook.aio.Worker")
