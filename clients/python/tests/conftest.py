"""These tests need DATABASE_URL: a database of their own, with the mailbox installed."""

from collections.abc import Iterator

import django
import psycopg
import pytest
import surehook
from django.conf import settings
from psycopg.conninfo import conninfo_to_dict
from support import URL, Db
from surehook import testing

login = conninfo_to_dict(URL)
settings.configure(
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": login.pop("dbname"),
            "OPTIONS": login,
        }
    },
    TIME_ZONE="Asia/Kathmandu",
    USE_TZ=False,
)
django.setup()


@pytest.fixture
def db() -> Iterator[Db]:
    """A connection in autocommit, to an empty mailbox and an empty table of shipments."""
    with psycopg.connect(URL, autocommit=True, prepare_threshold=None) as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS shipments (order_id bigint)")
        connection.execute("DELETE FROM shipments")
        testing.reset(connection)
        surehook.configure(connection, "shop", ordering="none", max_attempts=100)
        yield connection
