"""An installation of any size: hourly runs of which one in ten failed, and a log row for each run."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from io import StringIO
from pathlib import Path

from django.core.management import call_command
from django.db import connection
from django.db.models import F
from django.utils import timezone
from orjson import dumps

from alerts.accounts.models import Token, User
from alerts.common.alert_window import ALERT_WINDOW
from alerts.detection.check.check import run_check
from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Activity, Alert, Incident, Kind, State, note_checked
from alerts.incidents.alerts.signatures import signature_of
from alerts.incidents.life import Turn
from alerts.routing.escalation.models import Handling, Policy
from alerts.routing.handovers.models import Feed
from alerts.routing.workflows.subscriptions import save_choices
from benchmarks.inside.inputs import FEED
from channels.encryption import seal
from channels.models import Channel
from deliveries.db.sql import append_rows, insert_rows, writing
from deliveries.models import LogEntry, LogLink, Notice
from tests.support.factories import Api, make_channel, make_user, report, report_events, run

MODELS = 300
ADDRESS = "ana@example.com"
ERROR = "KeyError: 'id'"
UNUSED_URL = "https://hooks.example.com/unused"  # of an inactive channel that nothing picks
ON_CALL = [f"engineer_{number}@example.com" for number in range(4)]


def build(workflows: int, runs_each: int, rules: int, seed: int) -> None:
    chance, now = random.Random(seed), timezone.now()
    make_user(ADDRESS, role="admin")
    channel = make_channel("mail", "email")
    make_channel("hook", url=UNUSED_URL, active=False)
    keys = [AssetKey(f"load_{n:05}", f"source_{n % 3}", "pipeline") for n in range(workflows)]
    ids = asset_ids(keys)
    for hours in range(runs_each - 1, -1, -1):
        # At any size the first alert is over a day old, so that its pages have the same to say.
        is_first = hours == runs_each - 1
        at = now - timedelta(hours=max(hours, 25) if is_first else hours)
        failed = {key for key in keys if chance.random() < 0.1 or (key is keys[0] and is_first)}
        # The last day's failures and the last hour take the real path. The rest is stored as it would be.
        live = set(keys) if not hours else failed if now - at < ALERT_WINDOW else set()
        report(*(_run(key, key in failed, at) for key in keys if key in live))
        times = {"at": at, "ended_at": at, "reported_at": at, "started_at": at - timedelta(minutes=3)}
        rows = [
            (ids[k], f"h{hours}", "failed" if k in failed else "successful") for k in keys if k not in live
        ]
        with writing():
            stored = append_rows(Run, ["asset", "run_id", "status"], rows, statuses_seen=0, **times)
            _add_old_alerts(
                [(pk, row[0]) for pk, row in zip(stored, rows, strict=True) if row[2] == "failed"], at
            )
    Alert.objects.update(raised_at=F("occurred_at"))
    Asset.objects.filter(id__among=list(ids.values())[::2]).update(owners=["Finance"])
    _add_log(channel, now, workflows, runs_each)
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
    Notice.objects.update(state=Notice.State.SENT, due_at=None)  # so that nothing is ever sent
    if connection.vendor == "postgresql":  # as autovacuum soon would
        connection.cursor().execute("VACUUM ANALYZE")


def _run(key: AssetKey, failed: bool, at: datetime) -> dict[str, object]:
    outcome = {"status": "failed", "error": ERROR} if failed else {"status": "successful"}
    return run(key.name, source=key.source, started_at=at - timedelta(minutes=3), ended_at=at, **outcome)


def _add_old_alerts(runs_and_assets: list[tuple[int, int]], at: datetime) -> None:
    """Each in an incident of its own, which recovered an hour later."""
    ended_at, titles = at + timedelta(hours=1), [(pk, f"Workflow {pk} failed") for _, pk in runs_and_assets]
    shared = {"kind": Kind.RUN_FAILED, "problem": "run", "severity": "critical", "summary": ERROR}
    shared |= {"signature": signature_of(Kind.RUN_FAILED, "", "", ERROR)}
    shared |= {"state": State.RESOLVED, "resolved_at": ended_at}
    times = {"opened_at": at, "last_alert_at": at, "recovered_at": ended_at}
    incidents = append_rows(
        Incident, ["asset", "title"], titles, worst="critical", alert_count=1, **times, **shared
    )
    ending = {"at": ended_at, "action": Activity.Action.RESOLVED, "detail": Turn.RECOVERED.value}
    append_rows(Activity, ["incident"], [(pk,) for pk in incidents], **ending)
    rows = [
        (run_id, f"old:{run_id}", incident_id, *titled)
        for (run_id, _), incident_id, titled in zip(runs_and_assets, incidents, titles, strict=True)
    ]
    names = ["run", "key", "incident", "asset", "title"]
    ids = append_rows(Alert, names, rows, occurred_at=at, raised_at=at, **shared)
    note_checked(max(ids, default=0), (), at)


def _add_log(channel: Channel, now: datetime, each_hour: int, hours: int) -> None:
    alerts = list(Alert.objects.order_by("id").values_list("id", "asset_id"))
    shared = {"channel": channel.pk, "channel_name": channel.name, "recipient": ADDRESS, "alert_count": 1}
    shared |= {"reason": "250 OK", "subject": "A workflow failed"}
    statuses = [("sent" if n % 50 else "retrying",) for n in range(each_hour)]
    for hour in range(hours):
        with writing():
            entries = append_rows(
                LogEntry, ["status"], statuses, at=now - timedelta(hours=hours - hour), **shared
            )
            links = [(pk, *alerts[(pk - 1) * len(alerts) // (each_hour * hours)]) for pk in entries]
            insert_rows(LogLink, ["entry", "alert_id", "asset_id"], links)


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
    _apply(rules=rules)


def _add_one_of_each() -> None:
    """So that their pages can be opened. None of them applies to anything."""
    _apply(
        teams=[{"name": "Finance"}],
        users=[{"email": address} for address in ON_CALL],
        rotations=[_rotation(number) for number in range(10)],
        weekly_reports=[{"name": "Weekly", "team": "Finance", "users": [ADDRESS]}],
        templates=[{"name": "Short", "body": "{{alert.summary}}"}],
        quiet_hours=[{"name": "Nights", "start": "22:00", "end": "07:00", "everyone": False}],
        mutes=[{"name": "Unused", "assets": ["unused"], "reason": "Unused", "end": "2199-01-01T00:00:00Z"}],
    )


def _rotation(number: int) -> dict[str, object]:
    """Weekly turns under a layer for office hours, with an override."""
    start = timezone.now() + timedelta(days=number)
    return {
        "name": f"Rotation {number}",
        "timezone": "Europe/Rome",
        "start": "2025-01-06 09:00",
        "people": [ADDRESS, *ON_CALL],
        "layers": [{"people": ON_CALL, "every": "1d", "hours": "09:00-17:00", "days": ["mon", "tue", "wed"]}],
        "overrides": [{"person": ADDRESS, "start": start, "end": start + timedelta(days=2)}],
    }


def _apply(**sections: object) -> None:
    Path("tocsin.yaml").write_bytes(dumps(sections))
    call_command("apply", "tocsin.yaml", stdout=StringIO())
