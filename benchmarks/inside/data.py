"""An installation of any size: hourly runs of which one in ten failed."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from io import StringIO
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.db.models import F
from django.utils import timezone
from orjson import dumps

from alerts.accounts.models import Token, User
from alerts.detection.check.check import run_check
from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert
from alerts.routing.escalation.models import Handling, Policy
from alerts.routing.handovers.models import Feed
from alerts.routing.workflows.subscriptions import save_choices
from benchmarks.inside.history import ADDRESS, ERROR, RUN_TAKES, History, one_in_ten, settle
from benchmarks.inside.inputs import FEED
from channels.encryption import seal
from deliveries.models import Notice
from tests.support.factories import Api, make_channel, make_user, report, report_events, run

MODELS = 300
UNUSED_URL = "https://hooks.example.com/unused"  # of an inactive channel that nothing picks
ON_CALL = [f"engineer_{number}@example.com" for number in range(4)]


def build(workflows: int, runs_each: int, rules: int, log_rows: int, seed: int) -> None:
    """With that many log rows for each alert."""
    chance, now = random.Random(seed), timezone.now()
    make_user(ADDRESS, role="admin")
    channel = make_channel("mail", "email")
    make_channel("hook", url=UNUSED_URL, active=False)
    ids = asset_ids([AssetKey(f"load_{n:05}", f"source_{n % 3}", "pipeline") for n in range(workflows)])
    keys, history = {pk: key for key, pk in ids.items()}, History(apps, channel)
    # At any size the first alert is over a day old, so that its pages have the same to say.
    history.add_hours(keys, now, range(max(runs_each, 26) - 1, 23, -1), chance)
    # The last day's failures and the last hour take the real path.
    for hours in range(min(runs_each, 24) - 1, -1, -1):
        at, failed = now - timedelta(hours=hours), one_in_ten(keys, chance)
        live = failed if hours else set(keys)
        report(*(_run(keys[pk], pk in failed, at) for pk in sorted(live)))
        history.add_runs(at, keys.keys() - live, "successful")
    Alert.objects.exclude(raised_at=F("occurred_at")).update(raised_at=F("occurred_at"))
    Asset.objects.filter(id__among=sorted(keys)[::2]).update(owners=["Finance"])
    history.add_log(log_rows)
    _add_data_facts(workflows, now)
    save_choices({pk: {channel.pk: [ADDRESS]} for pk in ids.values()})
    _add_rules(rules)
    _add_one_of_each()
    Feed.objects.create(
        user=User.objects.get(email=ADDRESS), digest=Token.digest_of(FEED), sealed_secret=seal(FEED)
    )
    policy = Policy.objects.create(name="On call", steps=[{"after": "1h", "roles": ["admins"]}])
    Handling.objects.bulk_create(Handling(asset_id=pk, policy=policy) for pk in ids.values())
    run_check("the benchmark")
    # So that nothing is ever sent.
    Notice.objects.filter(state__in=Notice.UNFINISHED).update(state=Notice.State.SENT, due_at=None)
    settle()


def _run(key: AssetKey, failed: bool, at: datetime) -> dict[str, object]:
    outcome = {"status": "failed", "error": ERROR} if failed else {"status": "successful"}
    return run(key.name, source=key.source, started_at=at - RUN_TAKES, ended_at=at, **outcome)


def _add_data_facts(workflows: int, now: datetime) -> None:
    """A test for each workflow, and an entity for one in five, with ten results or samples each."""
    api = Api()
    for minutes in range(10, 0, -1):
        at = now - timedelta(minutes=minutes)
        tests = [{"test": f"test_{n}", "table": f"table_{n // 5}"} for n in range(workflows)]
        report_events(*({"type": "test_result", "status": "success", "at": at, **test} for test in tests))
        entities = [
            {"pipeline": f"load_{n // 10 * 3:05}", "entity": f"table_{n}"} for n in range(workflows // 5)
        ]
        body = [{"source": "source_0", "at": at, "rows": 1_000, **entity} for entity in entities]
        assert api.post("metrics", dumps(body)).status_code < 300
    report_events(*_lineage(min(workflows // 5, MODELS)))  # which also judges the last samples


def _lineage(tables: int) -> Iterator[dict[str, object]]:
    """The first table reads two others, and each of those two more, some of them shared."""
    for n in range(tables):
        sources = [f"table_{other}" for other in (n * 3 // 2 + 1, n * 3 // 2 + 2) if other < tables]
        yield {"type": "asset", "name": f"table_{n}", "upstream": sources}


def _add_rules(number: int) -> None:
    rules = [
        {
            "name": f"Rule {n}",
            "sources": ["pipeline"],
            "filters": [{"name": [f"load_{n:05}*"]}],
            "triggers": [{"pipeline_status": ["failed"]}],
            "destinations": [{"internal": "admins"}],
        }
        for n in range(number)
    ]
    apply(rules=rules)


def _add_one_of_each() -> None:
    """So that their pages can be opened. None of them applies to anything."""
    apply(
        teams=[{"name": "Finance"}],
        users=[{"email": address} for address in ON_CALL],
        rotations=[rotation(number, [ADDRESS, *ON_CALL]) for number in range(5)],
        weekly_reports=[{"name": "Weekly", "team": "Finance", "users": [ADDRESS]}],
        templates=[{"name": "Short", "body": "{{alert.summary}}"}],
        quiet_hours=[{"name": "Nights", "start": "22:00", "end": "07:00", "everyone": False}],
        mutes=[{"name": "Unused", "assets": ["unused"], "reason": "Unused", "end": "2199-01-01T00:00:00Z"}],
    )


def rotation(number: int, people: list[str]) -> dict[str, object]:
    """Weekly turns under a layer for office hours, with an override."""
    start = timezone.now() + timedelta(days=number)
    return {
        "name": f"Rotation {number}",
        "timezone": "Europe/Rome",
        "start": "2025-01-06 09:00",
        "people": people,
        "layers": [{"people": ON_CALL, "every": "1d", "hours": "09:00-17:00", "days": ["mon", "tue", "wed"]}],
        "overrides": [{"person": people[0], "start": start, "end": start + timedelta(days=2)}],
    }


def apply(**sections: object) -> None:
    Path("tocsin.yaml").write_bytes(dumps(sections))
    call_command("apply", "tocsin.yaml", stdout=StringIO())
