"""A small installation in use, with two alerts held by quiet hours. `earlier.backup` holds the same."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.programs import wait_until

FIXTURE = Path(__file__).with_name("earlier.backup")
KEY = "dGhpcy1rZXktaXMtZm9yLXRlc3RzLWFuZC1wdWJsaWM="
FAILURES = [
    {"workflow": "load_orders", "run_id": name, "status": "failed", "error": name}
    for name in ("first", "second")
]
CONFIGURATION = """
users:
  - {{email: ana@example.com, name: Ana, role: operator, timezone: Europe/Rome}}
quiet_hours:
  - {{name: nights, start: "{start:%H:%M}", end: "{end:%H:%M}", timezone: UTC}}
channels:
  - {{name: mail, type: email, pace: immediate, quiet_hours: nights}}
  - {{name: room, type: slack, url: "https://example.com/hook", active: false}}
workflows:
  - name: load_orders
    tags: [warehouse, "übergröße"]
    longest_duration: 1h 30m
    alerts: [{{channel: mail, recipients: [ana@example.com]}}]
"""


def configuration(quiet_in):
    start = datetime.now(UTC) + quiet_in
    return CONFIGURATION.format(start=start, end=start + timedelta(hours=2))


def fill(instance):
    """Leaves the instance serving."""
    instance.apply(configuration(quiet_in=timedelta(hours=-1)))
    instance.sign_in()
    instance.serve()
    instance.api("events", [{"type": "schema", "table": "shop.orders", "columns": [{"name": "id"}]}])
    instance.api("runs", FAILURES)
    wait_until(lambda: held(instance) == 2, "two held notices")


def held(instance):
    with closing(sqlite3.connect(instance.home / "tocsin.sqlite3")) as database:
        return database.execute("SELECT count(*) FROM deliveries_notice WHERE state = 'held'").fetchone()[0]


def restore_fixture(instance):
    instance.command("restore", FIXTURE)
