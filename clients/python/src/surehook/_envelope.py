"""Reads a webhook's body as the Rust crate does: a CloudEvents envelope, or a bare payload."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NoReturn

from surehook._statement import Statement, call, first_value
from surehook._values import instant, is_label

_ENVELOPE = "application/cloudevents+json"
_JSON = "application/json"
# How Surehook's own envelopes begin.
_OPENING = '{"specversion":"1.0","id":'
_SPACE = " \t\r\n"
_AFTER_SPACE = re.compile(f"[{_SPACE}]*")
_TRACEPARENT = re.compile(
    "[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(-[!-~]{0,72})?", re.ASCII | re.IGNORECASE
)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


# Only the extent of a value matters to it, and int() refuses very long numbers.
_SCANNER = json.JSONDecoder(parse_int=str, parse_constant=_refuse_constant)


@dataclass(frozen=True)
class Arrival:
    event_id: str
    event_type: str
    body: bytes
    content_type: str | None = None
    key: str | None = None
    sequence: int | None = None
    correlation_id: str | None = None
    reply_to: str | None = None
    deadline: datetime | None = None
    origin: str | None = None
    sequence_origin: str | None = None
    traceparent: str | None = None

    def receive(self, source: str) -> Statement[bool]:
        """Gives false if the source has seen the event."""
        return call(
            "receive",
            first_value,
            source=("text", source),
            event_id=("text", self.event_id),
            event_type=("text", self.event_type),
            payload=("bytea", self.body),
            content_type=("text", self.content_type),
            key=("text", self.key),
            sequence=("bigint", self.sequence),
            correlation_id=("text", self.correlation_id),
            reply_to=("text", self.reply_to),
            deadline=("timestamptz", self.deadline),
            origin=("text", self.origin),
            sequence_origin=("text", self.sequence_origin),
            traceparent=("text", self.traceparent),
        )


def read(message_id: str, headers: Mapping[str, str], body: bytes) -> Arrival:
    """Raises ValueError for a body that claims to be an envelope and is none.

    The content type is not signed, so it cannot make an envelope pass for a different event.
    """
    content_type = headers.get("content-type") or _JSON
    members: dict[str, str] = {}
    try:
        text = body.decode()
        members = _members(text)
        arrival = _envelope(members, is_ours=text.startswith(_OPENING))
    except (ValueError, RecursionError) as error:
        if _media_type(content_type) == _ENVELOPE:
            raise ValueError(f"the envelope is unreadable: {error}") from error
        arrival = Arrival(message_id, _bare_type(members), body, content_type)
    return replace(arrival, traceparent=arrival.traceparent or _trace(headers.get("traceparent")))


def _members(text: str) -> dict[str, str]:
    """The text of each member of a JSON object, with the white space around it."""

    def skip_space(position: int) -> int:
        space = _AFTER_SPACE.match(text, position)
        return space.end() if space else position

    members = {}
    position, separator = skip_space(0), "{"
    while text.startswith(separator, position):
        name, position = _SCANNER.raw_decode(text, skip_space(position + 1))
        start = skip_space(position) + 1
        if not isinstance(name, str) or text[start - 1 : start] != ":":
            break
        position = skip_space(_SCANNER.raw_decode(text, skip_space(start))[1])
        members[name] = text[start:position]
        if text.startswith("}", position) and skip_space(position + 1) == len(text):
            return members
        separator = ","
    raise ValueError("not a JSON object")


def _envelope(members: Mapping[str, str], *, is_ours: bool) -> Arrival:
    def value(name: str) -> Any:
        return _SCANNER.decode(members.get(name, "null"))

    def text(name: str) -> str | None:
        found = json.loads(members.get(name, "null"))
        if not isinstance(found, str | None):
            raise ValueError(f"{name}: must be a string")
        return found

    def label(name: str) -> str | None:
        found = text(name)
        if found is not None and not is_label(found):
            raise ValueError(f"{name}: must be 1 to 256 bytes long, with no control characters")
        return found

    if value("specversion") != "1.0":
        raise ValueError("specversion: must be 1.0")
    event_id, event_type = label("id"), label("type")
    if event_id is None or event_type is None:
        raise ValueError("id and type are needed")

    content_type = label("datacontenttype") or _JSON
    data = members.get("data", "")
    if (encoded := text("data_base64")) is not None:
        body = base64.b64decode(encoded, validate=True)
    elif not _is_json(content_type) and data.lstrip(_SPACE).startswith('"'):
        body = value("data").encode()
    else:
        # Surehook adds no white space, so in its own envelopes any is the publisher's.
        body = (data if is_ours else data.strip(_SPACE)).encode()

    key, source, deadline = label("partitionkey"), text("source"), text("deadline")
    return Arrival(
        event_id,
        event_type,
        body,
        content_type,
        key=key,
        sequence=_sequence(value("sequence")) if key else None,
        correlation_id=label("correlationid"),
        reply_to=label("replyto"),
        deadline=instant("deadline", datetime.fromisoformat(deadline)) if deadline else None,
        origin=_origin(source),
        sequence_origin=_origin(text("sequencesource")),
        traceparent=_trace(value("traceparent")),
    )


def _bare_type(members: Mapping[str, str]) -> str:
    text = members.get("type", "").lstrip(_SPACE)
    event_type: str = json.loads(text) if text.startswith('"') else ""
    return event_type if is_label(event_type) else "unknown"


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _is_json(content_type: str) -> bool:
    media_type = _media_type(content_type)
    return media_type == _JSON or media_type.endswith("+json")


def _sequence(value: object) -> int | None:
    """CloudEvents allows any text here. Other text than a number leaves the event without one."""
    digits = re.fullmatch(r"0*([0-9]{1,19})", value) if isinstance(value, str) else None
    return int(digits[1]) if digits and int(digits[1]) < 2**63 else None


def _origin(source: str | None) -> str | None:
    """A source that is too long for a name is known by its hash."""
    if not source or source == "/":
        return None
    if is_label(source):
        return source
    digest = hashlib.sha256(source.encode()).digest()
    return "sha256:" + base64.urlsafe_b64encode(digest).decode().rstrip("=")


def _trace(value: object) -> str | None:
    """A broken trace must not cost the event."""
    return value if isinstance(value, str) and _TRACEPARENT.fullmatch(value) else None
