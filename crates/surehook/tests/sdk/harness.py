"""What the Python scripts share: the client, a receiver, and a way to wait."""

import os
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from svix import __version__ as SDK_VERSION
from svix import api, models

WAIT_LIMIT_SECONDS = 40

svix = api.Svix(os.environ["TOKEN"], api.SvixOptions(server_url=os.environ["SERVER_URL"]))

IS_1X = SDK_VERSION.startswith("1.")
# The name of an endpoint's filter.
EVENT_TYPES = "filter_types" if IS_1X else "event_types"

# The scripts use the names of 2.x, so the calls and models of 1.x get those too.
if IS_1X:
    endpoints = [svix.endpoint, svix.ingest.endpoint, svix.operational_webhook.endpoint]
    for resource in map(type, [svix.application, svix.event_type, svix.ingest.source, *endpoints]):
        resource.upsert = resource.update
    for resource in map(type, endpoints):
        resource.set_headers = resource.update_headers
    for name in ["Endpoint", "EventType", "IngestEndpoint", "OperationalWebhookEndpoint"]:
        setattr(models, f"{name}UpsertIn", getattr(models, f"{name}Update"))


@dataclass
class Request:
    id: str
    headers: dict[str, str]
    body: bytes
    status: int


class Receiver(ThreadingHTTPServer):
    """Keeps every request, and answers with what `status` makes of the message's id."""

    request_queue_size = 128

    def __init__(self, status=lambda message_id: 200):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.status = status
        self.requests = []
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def wait_for(self, count):
        return eventually(lambda: self.requests[count - 1 :])[0]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        message_id = self.headers["webhook-id"]
        with self.server.lock:
            status = self.server.status(message_id)
            self.server.requests.append(Request(message_id, dict(self.headers), body, status))
        self.send_response(status)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def eventually(ask):
    deadline = time.monotonic() + WAIT_LIMIT_SECONDS
    while not (answer := ask()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return answer
