"""Webhooks into the inbox."""

import json
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import psycopg

from surehook import _envelope, _signature
from surehook._attempt import describe, log
from surehook._pool import Pool
from surehook._values import source_name

if TYPE_CHECKING:
    import flask
    import starlette.requests
    import starlette.responses

_JSON = "application/json"


class Headers(Protocol):
    def items(self) -> Iterable[tuple[str, str]]: ...


@dataclass(frozen=True)
class Answer:
    """What to answer a webhook with. The body is JSON."""

    status: int
    body: str


class Receiver:
    """Verifies a webhook's signature, commits it to the inbox, and only then answers.

    It has connections of its own, so no transaction of your framework can roll an answered event
    back. `secret` is the sender's `whsec_…`, or several of them during a rotation.
    """

    def __init__(
        self,
        database_url: str,
        source: str,
        secret: str | Sequence[str],
        *,
        max_bytes: int = 36 * 2**20,
        max_connections: int = 4,
    ) -> None:
        if not secret:
            raise ValueError("the secret is missing")
        secrets = [secret] if isinstance(secret, str) else secret
        self._keys = [_signature.read_secret(text) for text in secrets]
        self._pool = Pool(database_url, max_connections)
        self._source = source_name(source)
        self._max_bytes = max_bytes

    def receive(self, headers: Headers, body: bytes) -> Answer:
        """For any framework. `body` must be the request's bytes, exactly as they came."""
        if not isinstance(body, bytes):
            raise TypeError("body must be the request's exact bytes, since those are signed")
        if len(body) > self._max_bytes:
            return _refuse(413, "too_large", f"the body may be at most {self._max_bytes} bytes")
        lowered = {name.lower(): value for name, value in headers.items()}
        try:
            message_id = _signature.verify(self._keys, lowered, body, time.time())
            arrival = _envelope.read(message_id, lowered, body)
            is_new = self._pool.commit(arrival.receive(self._source))
        except _signature.BadSignature as error:
            return _refuse(401, "bad_signature", str(error))
        except ValueError as error:
            return _refuse(400, "invalid_event", str(error))
        except psycopg.DataError as error:
            return _refuse(400, "invalid_event", error.diag.message_primary or str(error))
        except psycopg.Error as error:
            log.warning("cannot store a webhook in source %s: %s", self._source, describe(error))
            return _refuse(503, "unavailable", "the event was not stored")
        return Answer(200, json.dumps({"duplicate": not is_new}))

    def flask_view(self) -> Callable[[], "flask.Response"]:
        """For `app.post("/events")(receiver.flask_view())`. It needs Flask 3.1."""
        from flask import Response, request

        def view() -> Response:
            request.max_content_length = self._max_bytes + 1
            answer = self.receive(request.headers, request.get_data())
            return Response(answer.body, answer.status, content_type=_JSON)

        # Flask names a route after its view, and refuses two of one name.
        view.__name__ = f"surehook_{self._source}".replace(".", "_")
        return view

    def django_view(self) -> Callable[[Any], Any]:
        """For `path("events", receiver.django_view())`."""
        from django.http import HttpResponse
        from django.views.decorators.csrf import csrf_exempt
        from django.views.decorators.http import require_POST

        def view(request: Any) -> Any:
            answer = self.receive(request.headers, request.read(self._max_bytes + 1))
            return HttpResponse(answer.body, status=answer.status, content_type=_JSON)

        # The signature is the login, also under Django's LoginRequiredMiddleware.
        view.login_required = False  # type: ignore[attr-defined]
        exempt: Callable[[Any], Any] = csrf_exempt(require_POST(view))
        return exempt

    def starlette_view(
        self,
    ) -> Callable[["starlette.requests.Request"], Awaitable["starlette.responses.Response"]]:
        """For `app.add_route("/events", receiver.starlette_view(), ["POST"])`, in FastAPI too."""
        from starlette.concurrency import run_in_threadpool
        from starlette.requests import Request
        from starlette.responses import Response

        async def view(request: Request) -> Response:
            body = bytearray()
            async for chunk in request.stream():
                body += chunk
                if len(body) > self._max_bytes:
                    break
            answer = await run_in_threadpool(self.receive, request.headers, bytes(body))
            return Response(answer.body, answer.status, media_type=_JSON)

        return view

    def close(self) -> None:
        """Closes the connections that are not in use."""
        self._pool.close()


def _refuse(status: int, code: str, detail: str) -> Answer:
    return Answer(status, json.dumps({"code": code, "detail": detail}))
