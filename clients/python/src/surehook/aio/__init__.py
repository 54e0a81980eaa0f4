"""The functions and the worker of `surehook`, for asyncio."""

from surehook import _calls
from surehook._drivers import AsyncDatabase, awaitable
from surehook.aio._worker import Worker

publish = awaitable(_calls.publish)
request = awaitable(_calls.request)
reply = awaitable(_calls.reply)
lock = awaitable(_calls.lock)
configure = awaitable(_calls.configure)
allow_reply = awaitable(_calls.allow_reply)

__all__ = [
    "AsyncDatabase",
    "Worker",
    "allow_reply",
    "configure",
    "lock",
    "publish",
    "reply",
    "request",
]
