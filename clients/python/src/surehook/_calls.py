"""The mailbox's functions. `surehook` and `surehook.aio` add a database as the first argument."""

from datetime import datetime
from typing import Literal

from surehook._event import Event
from surehook._statement import Statement, call, first_value, nothing
from surehook._values import Duration, Name, Names, instant, name, names, payload_text, seconds


def publish(
    app: Name,
    event_type: str,
    payload: object,
    *,
    event_id: Name | None = None,
    key: Name | None = None,
    channels: Names | None = None,
    tags: Names | None = None,
    deliver_at: datetime | None = None,
    traceparent: str | None = None,
    allow_autocommit: bool = False,
) -> Statement[str]:
    """Adds an event to the outbox, and returns its id. It is sent if the transaction commits.

    A `str` or `bytes` payload arrives byte for byte, and any other is written as JSON.
    Outside a transaction this raises `NoTransactionError`, unless `allow_autocommit` is set.
    """
    return call(
        "publish",
        first_value,
        needs_transaction=not allow_autocommit,
        app=("text", name("app", app)),
        event_type=("text", name("event_type", event_type)),
        payload=("text", payload_text(payload)),
        event_id=("text", name("event_id", event_id)),
        key=("text", name("key", key)),
        channels=("text[]", names("channels", channels)),
        tags=("text[]", names("tags", tags)),
        deliver_at=("timestamptz", instant("deliver_at", deliver_at)),
        traceparent=("text", traceparent or None),
    )


def request(
    app: Name,
    event_type: str,
    payload: object,
    *,
    reply_to: str,
    timeout: Duration,
    key: Name | None = None,
    tags: Names | None = None,
    traceparent: str | None = None,
    allow_autocommit: bool = False,
) -> Statement[str]:
    """Publishes an event that expects one reply, and returns the `correlation_id` of its outcome.

    With no reply in `timeout`, an event of the type `TIMEOUT` arrives in the source `reply_to`.
    """
    return call(
        "request",
        first_value,
        needs_transaction=not allow_autocommit,
        app=("text", name("app", app)),
        event_type=("text", name("event_type", event_type)),
        payload=("text", payload_text(payload)),
        reply_to=("text", reply_to),
        deadline=("seconds from now", seconds("timeout", timeout, max_days=365)),
        key=("text", name("key", key)),
        tags=("text[]", names("tags", tags)),
        traceparent=("text", traceparent or None),
    )


def reply(
    request: Event,
    event_type: str,
    payload: object,
    *,
    tags: Names | None = None,
    traceparent: str | None = None,
) -> Statement[str | None]:
    """Answers the request that is being handled, once, and returns the reply's id.

    It returns None if the request is being reprocessed, and was answered before.
    """
    return call(
        "reply",
        first_value,
        needs_transaction=True,
        id=("bigint", request.id),
        event_type=("text", name("event_type", event_type)),
        payload=("text", payload_text(payload)),
        tags=("text[]", names("tags", tags)),
        traceparent=("text", traceparent or None),
    )


def lock(keys: Names) -> Statement[None]:
    """Locks keys until the transaction ends. Call it first if you publish to several keys."""
    return call("lock", nothing, needs_transaction=True, keys=("text[]", names("keys", keys)))


def configure(
    source: str,
    *,
    ordering: Literal["none", "fifo", "strict", "latest"] | None = None,
    first: int | None = None,
    max_attempts: int | None = None,
) -> Statement[None]:
    """Changes an inbox source's settings. What is left out keeps its value."""
    return call(
        "configure",
        nothing,
        source=("text", source),
        ordering=("text", ordering),
        first=("bigint", first),
        max_attempts=("integer", max_attempts),
    )


def allow_reply(source: str, *, reply_to: str, app: Name) -> Statement[None]:
    """Lets requests in `source` name the route `reply_to`. Their replies are published to `app`."""
    return call(
        "allow_reply",
        nothing,
        source=("text", source),
        reply_to=("text", reply_to),
        app=("text", name("app", app)),
    )
