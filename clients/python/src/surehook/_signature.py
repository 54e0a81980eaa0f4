"""Standard Webhooks signatures."""

import base64
import binascii
import hmac
import re
from collections.abc import Mapping, Sequence

_TOLERANCE_SECONDS = 300


class BadSignature(Exception):
    pass


def read_secret(text: str) -> bytes:
    encoded = text.strip().removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except (binascii.Error, ValueError):
        raise ValueError("the secret must be whsec_, then base64") from None
    if not 16 <= len(key) <= 128:
        raise ValueError(f"the secret must hold 16 to 128 bytes, not {len(key)}")
    return key


def verify(keys: Sequence[bytes], headers: Mapping[str, str], body: bytes, now: float) -> str:
    """Gives the id that the signature covers. The headers' names are in lower case."""
    message_id, timestamp, signatures = (
        _header(headers, name) for name in ("id", "timestamp", "signature")
    )
    if not re.fullmatch(r"[0-9]{1,18}", timestamp):
        raise BadSignature("the timestamp is not a number of seconds")
    off_seconds = abs(int(timestamp) - int(now))
    if off_seconds > _TOLERANCE_SECONDS:
        raise BadSignature(f"the timestamp is {off_seconds} seconds away from this clock")

    signed = f"{message_id}.{timestamp}.".encode() + body
    for key in keys:
        expected = "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode().rstrip("=")
        if any(hmac.compare_digest(expected, entry.rstrip("=")) for entry in signatures.split()):
            return message_id
    raise BadSignature("no signature matches the secret")


def _header(headers: Mapping[str, str], name: str) -> str:
    value = headers.get(f"webhook-{name}") or headers.get(f"svix-{name}")
    if not value or not value.isascii():
        raise BadSignature(f"the header webhook-{name} is missing, or is not ASCII")
    return value
