"""The helpers of `surehook.testing`, for asyncio."""

from typing import Any

from surehook import _test_calls
from surehook._drivers import awaitable
from surehook._event import Event
from surehook.aio._worker import Worker

__all__ = ["deliver", "drain", "published", "reset"]

published = awaitable(_test_calls.published)
deliver = awaitable(_test_calls.deliver)
reset = awaitable(_test_calls.reset)


async def drain(worker: Worker[Any], *, raise_errors: bool = True) -> list[Event]:
    """Runs a worker's handlers until no row is due, and returns the handled events.

    A failure is recorded as usual, and then raised unless `raise_errors` is False.
    """
    handled, slot = [], worker._new_slot()
    try:
        while claim := await slot.claim():
            error = await slot.handle(claim, worker._handler_for)
            if error is None:
                handled.append(claim.event)
            elif raise_errors:
                raise error
    finally:
        await slot.close()
    return handled
