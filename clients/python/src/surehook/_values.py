"""From what people pass to what the SQL functions take."""

import dataclasses
import json
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from uuid import UUID

Name = str | int | UUID
Names = Name | Iterable[Name]
Duration = timedelta | float
"""A number is of seconds."""

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def payload_text(payload: object) -> str:
    """Text and bytes are taken as they are, and anything else is written as JSON."""
    match payload:
        case None:
            raise TypeError("payload must not be None")
        case str():
            return payload
        case bytes() | bytearray() | memoryview():
            try:
                return bytes(payload).decode()
            except UnicodeDecodeError:
                raise ValueError("payload must be UTF-8: encode other bytes as base64") from None
    return json.dumps(
        payload, default=_as_json, allow_nan=False, ensure_ascii=False, separators=(",", ":")
    )


def _as_json(value: object) -> object:
    match value:
        case UUID() | Decimal():
            return str(value)
        case date() | time():
            return value.isoformat()
        case Enum():
            return value.value
        case Mapping():
            return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    raise TypeError(f"payload has a {type(value).__name__}, which JSON cannot hold")


def name(argument: str, value: Name | None) -> str | None:
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, bool) or not isinstance(value, Name | None):
        raise TypeError(f"{argument} must be a str, an int or a UUID, not {type(value).__name__}")
    return None if value is None else str(value)


def names(argument: str, values: Names | None) -> list[str | None] | None:
    """A single name is a list of one, and never a list of its letters."""
    if values is None:
        return None
    if isinstance(values, bytes):
        raise TypeError(f"{argument} must be text, not bytes")
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [name(argument, values)]
    return [name(f"each of {argument}", value) for value in values]


def is_label(text: str) -> bool:
    return not _CONTROL.search(text) and 1 <= len(text.encode()) <= 256


def source_name(source: str) -> str:
    """Checked at the start, or a receiver would answer every webhook with 400."""
    if not isinstance(source, str) or not is_label(source):
        raise ValueError("source must be 1 to 256 bytes of text, with no control characters")
    return source


def instant(argument: str, value: datetime | None) -> datetime | None:
    if value is not None and (not isinstance(value, datetime) or value.utcoffset() is None):
        raise ValueError(f"{argument} must be a datetime with a time zone")
    return value


def seconds(argument: str, value: Duration, *, max_days: int) -> float:
    number = value.total_seconds() if isinstance(value, timedelta) else float(value)
    if not 0 < number <= timedelta(days=max_days).total_seconds():
        raise ValueError(f"{argument} must be more than zero, and at most {max_days} days")
    return number
