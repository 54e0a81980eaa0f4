"""A receiver's connections. They open at their first use, so a server may fork before that."""

import threading
from collections import deque
from contextlib import suppress
from typing import TypeVar

import psycopg

from surehook._attempt import LIMIT, STATEMENT_SECONDS
from surehook._drivers.for_psycopg import Connection, connector
from surehook._statement import Statement

T = TypeVar("T")


class Pool:
    def __init__(self, url: str, size: int) -> None:
        self._connect = connector(url)
        self._idle: deque[Connection] = deque()
        self._free = threading.Semaphore(size)

    def commit(self, statement: Statement[T]) -> T:
        """Commits a statement durably. It must be one that is safe to repeat."""
        if not self._free.acquire(timeout=STATEMENT_SECONDS):
            raise psycopg.OperationalError("no connection became free")
        try:
            if kept := self._take_idle():
                # After a restart or a failover, every kept connection is dead.
                with suppress(psycopg.OperationalError):
                    return self._commit_on(kept, statement)
                self.close()
            return self._commit_on(self._connect(), statement)
        finally:
            self._free.release()

    def close(self) -> None:
        while connection := self._take_idle():
            connection.close()

    def _take_idle(self) -> Connection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _commit_on(self, connection: Connection, statement: Statement[T]) -> T:
        try:
            with connection.transaction():
                connection.run(LIMIT)
                result = connection.run(statement)
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)
        return result
