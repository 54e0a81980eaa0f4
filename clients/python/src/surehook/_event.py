"""An inbox row, as its handler sees it."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Final, Literal

from surehook._failure import Park

TIMEOUT: Final = "surehook.request.timeout"
"""The type of the event which says that a request got no reply in time."""


@dataclass(frozen=True)
class Event:
    """An inbox row, as its handler sees it."""

    id: int
    """The row's id, which `surehook mailbox` takes."""
    source: str
    origin: str | None
    """Where the event came from. Its id, and its key's numbers, are unique only there."""
    event_id: str
    event_type: str
    body: bytes = field(repr=False)
    """The payload, byte for byte."""
    content_type: str
    key: str | None
    sequence: int | None
    attempt: int
    """Counts from 1."""
    idempotency_key: str
    """The same in every attempt. Pass it to services outside the database."""
    kind: Literal["event", "request", "reply", "late_reply", "timeout"]
    correlation_id: str | None
    """The id of the request that this is, answers or times out."""
    reply_to: str | None
    deadline: datetime | None
    received_at: datetime
    traceparent: str | None
    """The W3C trace context that the event was published in."""

    @cached_property
    def payload(self) -> Any:
        """The body, parsed. If it is not JSON it never will be, so the error parks the row."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError) as error:
            raise Park(f"the payload is not JSON: {error}") from error
