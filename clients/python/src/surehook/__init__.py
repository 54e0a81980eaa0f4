"""A transactional outbox and inbox in your own PostgreSQL.

Each function takes your connection or session first, and runs in its transaction.
`surehook.aio` has the same for asyncio, and `surehook.testing` has helpers for your tests.
"""

from surehook import _calls
from surehook._drivers import Database, NoTransactionError, blocking
from surehook._event import TIMEOUT, Event
from surehook._failure import Park, Retry
from surehook._receiver import Answer, Receiver
from surehook._worker import Worker

publish = blocking(_calls.publish)
request = blocking(_calls.request)
reply = blocking(_calls.reply)
lock = blocking(_calls.lock)
configure = blocking(_calls.configure)
allow_reply = blocking(_calls.allow_reply)

__all__ = [
    "TIMEOUT",
    "Answer",
    "Database",
    "Event",
    "NoTransactionError",
    "Park",
    "Receiver",
    "Retry",
    "Worker",
    "allow_reply",
    "configure",
    "lock",
    "publish",
    "reply",
    "request",
]
