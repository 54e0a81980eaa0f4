"""Helpers for your tests, against a real PostgreSQL with the mailbox installed."""

from contextlib import closing
from typing import Any

from surehook import _test_calls
from surehook._drivers import blocking
from surehook._event import Event
from surehook._test_calls import Published
from surehook._worker import Worker

__all__ = ["Published", "deliver", "drain", "published", "reset"]

published = blocking(_test_calls.published)
deliver = blocking(_test_calls.deliver)
reset = blocking(_test_calls.reset)


def drain(worker: Worker[Any], *, raise_errors: bool = True) -> list[Event]:
    """Runs a worker's handlers in this thread until no row is due, and returns the handled events.

    A failure is recorded as usual, and then raised unless `raise_errors` is False.
    """
    handled = []
    with closing(worker._new_slot()) as slot:
        while claim := slot.claim():
            error = slot.handle(claim, worker._handler_for)
            if error is None:
                handled.append(claim.event)
            elif raise_errors or not isinstance(error, Exception):
                raise error
    return handled
