"""The statements behind `surehook.testing` and `surehook.aio.testing`."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import uuid4

from surehook._envelope import Arrival
from surehook._statement import Statement, nothing
from surehook._values import Name, name, payload_text


@dataclass(frozen=True)
class Published:
    """An outbox row."""

    app: str
    event_id: str
    event_type: str
    text: str
    """The payload, exactly as it is sent."""
    key: str | None
    sequence: int | None
    channels: list[str]
    tags: list[str]
    deliver_at: datetime | None
    correlation_id: str | None
    reply_to: str | None
    traceparent: str | None

    @property
    def payload(self) -> Any:
        """The payload, parsed as JSON."""
        return json.loads(self.text)


def published(event_type: str | None = None) -> Statement[list[Published]]:
    """What the outbox holds, oldest first. It includes the uncommitted rows of this connection."""
    sql = """SELECT app, event_id, event_type, payload, key, sequence, coalesce(channels, '{}'),
            coalesce(tags, '{}'), deliver_at, correlation_id, reply_to, traceparent
        FROM surehook.outbox WHERE event_type = coalesce(CAST(:type AS text), event_type)
        ORDER BY id"""
    parameters = {"type": name("event_type", event_type)}
    return Statement(sql, parameters, lambda rows: [Published(*row) for row in rows])


def deliver(
    source: str,
    event_type: str,
    payload: object,
    *,
    event_id: Name | None = None,
    key: Name | None = None,
    sequence: int | None = None,
    correlation_id: str | None = None,
    reply_to: str | None = None,
    traceparent: str | None = None,
) -> Statement[bool]:
    """Puts an event in the inbox. Returns False if the source has seen its id.

    With `reply_to` it is a request, and with only `correlation_id` the reply to that request.
    """
    arrival = Arrival(
        name("event_id", event_id) or str(uuid4()),
        event_type,
        payload if isinstance(payload, bytes) else payload_text(payload).encode(),
        key=name("key", key),
        sequence=sequence,
        correlation_id=correlation_id,
        reply_to=reply_to,
        traceparent=traceparent,
    )
    return arrival.receive(source)


def reset() -> Statement[None]:
    """Deletes every event, and forgets ids and keys' numbers. Settings and reply routes stay."""
    sql = """DO $$
        DECLARE
            name text;
        BEGIN
            FOR name IN
                SELECT tablename FROM pg_tables WHERE schemaname = 'surehook'
                AND tablename NOT IN ('identity', 'binding', 'inbox_sources', 'reply_routes')
            LOOP
                EXECUTE 'DELETE FROM surehook.' || quote_ident(name);
            END LOOP;
        END $$"""
    return Statement(sql, {}, nothing)
