"""Stopping every worker of the process at its first SIGTERM or SIGINT."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_SIGNALS = (signal.SIGTERM, signal.SIGINT)

# Each running worker's `stop`, and whether it runs in the main thread, which alone may set signals.
_workers: dict[Callable[[], None], bool] = {}
_replaced: dict[int, Any] = {}


@contextmanager
def stopping_on_signal(stop: Callable[[], None]) -> Iterator[None]:
    """A signal for which the program has its own use is left alone."""
    is_main = threading.current_thread() is threading.main_thread()
    _workers[stop] = is_main
    for number in _SIGNALS if is_main else ():
        if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
            _replaced[number] = signal.signal(number, _stop_all)
    try:
        yield
    finally:
        _workers.pop(stop, None)
        if is_main and not any(list(_workers.values())):
            _restore()


def _stop_all(*_: object) -> None:
    _restore()
    for stop in list(_workers):
        stop()


def _restore() -> None:
    while _replaced:
        signal.signal(*_replaced.popitem())
