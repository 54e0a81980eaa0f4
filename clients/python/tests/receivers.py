"""Serves a receiver in each framework, for the test that compares them with the Rust crate's."""

import os
import socket
import threading

import flask
import surehook
import uvicorn
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import path
from starlette.applications import Starlette
from werkzeug.serving import make_server


def receiver(source: str) -> surehook.Receiver:
    secrets = os.environ["SECRETS"].split()
    return surehook.Receiver(os.environ["DATABASE_URL"], source, secrets, max_bytes=10_000)


flask_app = flask.Flask(__name__)
flask_app.post("/events")(receiver("flask").flask_view())

settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["127.0.0.1"],
    SECRET_KEY="only for this test",
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
    SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.auth.middleware.LoginRequiredMiddleware",
    ],
)
urlpatterns = [path("events", receiver("django").django_view())]

starlette_app = Starlette()
starlette_app.add_route("/events", receiver("starlette").starlette_view(), ["POST"])

for name, app in [("flask", flask_app), ("django", get_wsgi_application())]:
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(f"receiver {name} http://127.0.0.1:{server.server_port}/events")

listener = socket.create_server(("127.0.0.1", 0))
print(f"receiver starlette http://127.0.0.1:{listener.getsockname()[1]}/events")
print("all listen", flush=True)
uvicorn.Server(uvicorn.Config(starlette_app, log_level="warning")).run([listener])
