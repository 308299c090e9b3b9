"""A database as release 0.1.0 would have left it."""

import gzip
import json
from random import Random

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from alerts.incidents.alerts.models import Alert
from benchmarks.inside.history import History, settle
from config.storage.schema import DatabaseSchema
from deliveries.models import LogEntry
from tests.support.programs import ROOT

# That release wrote it, so it lists that release's migrations.
FROZEN = ROOT / "tests/operations/release_1/tocsin.backup"


def build(workflows: int, runs_each: int, log_rows: int, seed: int) -> None:
    with gzip.open(FROZEN) as backup:
        steps = list(map(tuple, json.loads(backup.readline())["migrations"]))
    DatabaseSchema().build(steps)
    apps = MigrationLoader(connection).project_state(DatabaseSchema().applied).apps
    asset = apps.get_model("catalog.Asset")
    assets = asset.objects.bulk_create(
        asset(name=f"load_{number:05}", source="default") for number in range(workflows)
    )
    history = History(apps, apps.get_model("channels.Channel").objects.create(name="mail", type="email"))
    history.add_hours([each.pk for each in assets], timezone.now(), range(runs_each, 0, -1), Random(seed))
    history.add_log(log_rows)
    settle()


def left_undone() -> dict[str, int]:
    return {
        "alerts without an incident": Alert.objects.filter(incident=None).count(),
        "log rows without a code": LogEntry.objects.filter(code="").count(),
    }
