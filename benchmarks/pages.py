"""The workflow pages on a dozen workflows, and on 5,000 with a million runs. Prints a Markdown table.

Runs on a temporary SQLite file or, with TEST_DATABASE=postgres, on a throw-away PostgreSQL.
"""

# ruff: noqa: E402  (models can be imported only once Django is set up)
import os
import random
import time
from datetime import timedelta

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from alerts.catalog.identity import AssetKey, asset_ids
from alerts.workflows.models import Run
from alerts.workflows.subscriptions import save_choices
from channels.models import Channel
from deliveries import log
from deliveries.models import LogEntry, LogLink
from deliveries.sql import insert_rows, writing
from tests.support.factories import make_channel, make_user, report, run

RUNS_EACH = 200
REQUESTS = 20
PATHS = {
    "Workflows": "/workflows/",
    "Workflows, searched": "/workflows/?q=load_0000",
    "Workflows, failing with alerts": "/workflows/?status=failing&alerts_only=1",
    "A workflow": "/workflows/1/",
    "Alert editor": "/workflows/1/alerts/",
    "Execution tab": "/workflows/1/execution/",
    "Admin: assets": "/admin/catalog/asset/",
    "Admin: a workflow": "/admin/catalog/asset/1/change/",
    "Admin: runs": "/admin/workflows/run/",
    "Admin: runs, one workflow found": "/admin/workflows/run/?q=load_00001",
    "Admin: runs, every workflow found": "/admin/workflows/run/?q=load",
    "Admin: runs, a status that none has": "/admin/workflows/run/?status__exact=skipped",
}


def add_workflows(numbers: range, channel: Channel, address: str) -> None:
    """Each has hourly runs of which one in ten failed, an alert channel, and ten log rows."""
    chance, now = random.Random(1), timezone.now()
    keys = [AssetKey(f"load_{n:05}", f"source_{n % 3}", "pipeline") for n in numbers]
    ids = list(asset_ids(keys).values())
    for hours in range(RUNS_EACH - 1, 0, -1):
        end = now - timedelta(hours=hours)
        times = {"at": end, "ended_at": end, "reported_at": end, "started_at": end - timedelta(minutes=3)}
        rows = [(pk, f"h{hours}", "failed" if chance.random() < 0.1 else "successful") for pk in ids]
        with writing():
            insert_rows(Run, ["asset", "run_id", "status"], rows, shared={"statuses_seen": 0, **times})
    report(
        *(run(key.name, "successful" if n % 2 else "failed", source=key.source) for n, key in enumerate(keys))
    )
    save_choices({pk: {channel.pk: [address]} for pk in ids})
    links = [LogLink(alert_id=1, asset_id=pk) for pk in ids]
    with writing():
        log.write(
            [log.Line(LogEntry.Status.SENT, "250 OK", [link], channel, address) for link in links * 10], now
        )
    if connection.vendor == "postgresql":  # as autovacuum soon would
        connection.cursor().execute("ANALYZE")


def fastest(client: Client, path: str) -> float:
    """In milliseconds. The fastest request is the one that other programs disturbed least."""
    timings = []
    for _ in range(REQUESTS):
        start = time.perf_counter()
        assert client.get(path).status_code == 200
        timings.append(time.perf_counter() - start)
    return min(timings) * 1000


def main() -> None:
    call_command("migrate", verbosity=0)
    user, channel, client = make_user(role="admin"), make_channel("mail", "email"), Client()
    client.force_login(user)
    sizes = []
    for numbers in (range(12), range(12, 5_000)):
        add_workflows(numbers, channel, user.email)
        sizes.append({name: fastest(client, path) for name, path in PATHS.items()})
    print(f"{connection.vendor}, {Run.objects.count():,} runs\n")
    print("| Page | 12 workflows | 5,000 workflows | Ratio |\n|---|---|---|---|")
    for name in PATHS:
        small, large = (size[name] for size in sizes)
        print(f"| {name} | {small:.1f} ms | {large:.1f} ms | {large / small:.1f} |")


if __name__ == "__main__":
    main()
