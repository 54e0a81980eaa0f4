"""What the blocking worker and that of asyncio share: settings, handlers and stopping."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypedDict, TypeVar

from surehook._event import Event
from surehook._failure import Park
from surehook._signals import stopping_on_signal
from surehook._values import Duration, name, seconds, source_name

Handler = TypeVar("Handler", bound=Callable[..., Any])

STOP_CHECK_SECONDS = 0.05


class Settings(TypedDict, total=False):
    concurrency: int
    """How many rows are handled at once, each on a connection of its own: 4 by default."""
    lease: Duration
    """How long a handler may take: 30 seconds by default."""
    poll_every: Duration
    """How often an idle worker looks for rows: every 0.05 seconds by default."""


class BaseWorker(Generic[Handler]):
    def __init__(
        self, source: str, concurrency: int = 4, lease: Duration = 30, poll_every: Duration = 0.05
    ) -> None:
        if concurrency < 1:
            raise ValueError("concurrency must be at least 1")
        self._source = source_name(source)
        self._concurrency = concurrency
        self._lease = seconds("lease", lease, max_days=7)
        self._poll_every = seconds("poll_every", poll_every, max_days=7)
        # The handler under None takes every other type.
        self._handlers: dict[str | None, Handler] = {}
        self._stopping = threading.Event()

    def on(self, event_type: str) -> Callable[[Handler], Handler]:
        """A decorator for the handler of one event type. It is called as `handler(tx, event)`."""
        checked = name("event_type", event_type)
        return lambda handler: self._register(checked, handler)

    def otherwise(self, handler: Handler) -> Handler:
        """A decorator for the handler of every other type. Without one, such rows are parked."""
        return self._register(None, handler)

    def stop(self) -> None:
        """Makes `run` return once the running handlers have finished. Any thread may call it."""
        self._stopping.set()

    def _register(self, event_type: str | None, handler: Handler) -> Handler:
        if event_type in self._handlers:
            raise ValueError(f"{event_type or 'every other type'} has a handler already")
        self._handlers[event_type] = handler
        return handler

    def _handler_for(self, event: Event) -> Handler:
        handler = self._handlers.get(event.event_type) or self._handlers.get(None)
        if handler is None:
            raise Park(f"no handler is registered for {event.event_type}")
        return handler

    @contextmanager
    def _running(self) -> Iterator[None]:
        if not self._handlers:
            raise ValueError("the worker has no handlers, and would park every row")
        try:
            with stopping_on_signal(self.stop):
                yield
        finally:
            self.stop()
