"""The Overview page and an escalation step, on 5,000 workflows with a million log rows over 30 days.

Runs on a temporary SQLite file or, with TEST_DATABASE=postgres, on a throw-away PostgreSQL.
"""

# ruff: noqa: E402  (models can be imported only once Django is set up)
import os
import time
from collections.abc import Callable
from datetime import timedelta

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

import time_machine
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from alerts.catalog.models import Asset
from alerts.escalation.advance import advance
from alerts.escalation.models import Handling, Policy
from alerts.routing.check import run_check
from alerts.workflows.subscriptions import save_choices
from deliveries.models import LogEntry, Notice
from deliveries.sql import insert_rows, writing
from tests.support.factories import make_channel, make_user, report, run

WORKFLOWS, DAYS, LOG_ROWS = 5_000, 30, 1_000_000


def show(name: str, action: Callable[[], object], repeats: int = 1) -> None:
    timings = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        timings.append(time.perf_counter() - start)
    print(f"| {name} | {min(timings) * 1000:,.0f} ms |")


def main() -> None:
    call_command("migrate", verbosity=0)
    user, channel, client, now = (
        make_user(role="admin"),
        make_channel("mail", "email"),
        Client(),
        timezone.now(),
    )
    client.force_login(user)
    report(*(run(f"load_{n:05}") for n in range(WORKFLOWS)))
    run_check("the benchmark")
    ids = list(Asset.objects.values_list("id", flat=True))
    save_choices({pk: {channel.pk: [user.email]} for pk in ids[::2]})
    with writing():
        for day in range(DAYS):
            shared = {"at": now - timedelta(days=day), "channel": channel.pk, "alert_count": 1}
            insert_rows(LogEntry, ["status"], [("sent",)] * (LOG_ROWS // DAYS), shared=shared)
    policy = Policy.objects.create(name="On call", steps=[{"after": "1h", "roles": ["admins"]}])
    Handling.objects.bulk_create(Handling(asset_id=pk, policy=policy) for pk in ids)
    if connection.vendor == "postgresql":  # as autovacuum soon would
        connection.cursor().execute("ANALYZE")

    print(f"| {connection.vendor} | Time |\n|---|---|")
    assert client.get("/overview/").status_code == 200
    show("The Overview page", lambda: client.get("/overview/"), repeats=5)
    show("Starting 5,000 escalations", advance)
    show("Looking at them, with none due", advance, repeats=5)
    with time_machine.travel(now + timedelta(hours=2)):
        show("Queuing a step for all", advance)
    assert Notice.objects.filter(step__gt=0).count() == WORKFLOWS


if __name__ == "__main__":
    main()
