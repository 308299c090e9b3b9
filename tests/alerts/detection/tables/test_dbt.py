"""One real build's artifacts, moved through 60 days."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.detection.tables.models import Monitor
from alerts.incidents.alerts.models import Alert
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.report import compare
from alerts.intake.dbt.builds import build_report
from alerts.intake.dbt.invocation import read_target
from alerts.intake.dbt.project import Node
from alerts.routing.rules.models import Rule
from tests.support.dbt import edit, report_dbt
from tests.support.factories import Api, deliver, make_user, report, report_events
from tests.support.rules import alerts, describe, make_hook, make_rule, titles
from tests.support.silence import wait
from tests.support.tables import TUESDAY, usual_rows

ORDERS = "warehouse.main.orders"


@pytest.fixture
def build(dbt_target, tmp_path):
    """Writes a target folder in which `orders` and `customers` were just built."""
    manifest = json.loads((dbt_target / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"macros": {}, "docs": {}}))
    results = json.loads((dbt_target / "run_results.json").read_text())
    models = [one for one in results["results"] if one["status"] == "success" and "model" in one["unique_id"]]

    def write(rows):
        now = timezone.now().isoformat()
        for model in models:
            assert model["adapter_response"]["rows_affected"] >= 0
            model["timing"][-1]["completed_at"] = now
            if model["unique_id"].endswith(".orders"):
                model["adapter_response"]["rows_affected"] = rows
        metadata = results["metadata"] | {"generated_at": now, "invocation_id": now}
        written = results | {"metadata": metadata, "results": models}
        (tmp_path / "run_results.json").write_text(json.dumps(written))
        return tmp_path

    return write


@pytest.mark.django_db
@pytest.mark.one_database
def test_a_half_load_and_a_missing_build_each_reach_the_owner_once_and_no_weekend_does(
    build, clock, smtp_receiver
):
    make_user("ana@example.com")
    asks = {"triggers": [{"table_monitors": ["stale", "volume"]}], "destinations": [{"internal": "owners"}]}
    rule = make_rule(sources=["table"], filters=[{"source": ["dbt"]}], **asks)
    describe(ORDERS, owners=["ana@example.com"])
    clock.move_to(TUESDAY - timedelta(days=49))
    for day in range(60):
        if day != 57:
            report_dbt(build(usual_rows(timezone.now()) // (2 if day == 49 else 1)))
        deliver()
        wait(clock, days=1)
        if day == 57:
            deliver()
        if day == 49:
            [why] = Api().get("explain", workflow=ORDERS, person="ana@example.com").json()["items"]
            assert (why["title"], why["outcome"]) == (alerts("title")[0], "sent")

    own = Alert.objects.filter(asset__name=ORDERS).order_by("id")
    assert [(one.kind, one.state) for one in own] == [
        ("table_volume", "resolved"),
        ("table_stale", "resolved"),
    ]
    told = [mail["subject"] for mail in smtp_receiver.messages if "ana@example.com" in mail.recipients]
    assert [alert.title in subject for alert, subject in zip(own, told, strict=True)] == [True, True]

    Rule.objects.all().delete()
    history = History(timezone.now())
    rule.pk = None
    changed = compare(history, Plan(history), Plan(history, rule=rule)).changed
    assert [row.proposed.alerts for row in changed if "ana@" in row.destination] == [2]


@pytest.mark.django_db
def test_a_build_is_no_metric_update_and_a_renamed_model_leaves_nothing_stale(build, clock, http_receiver):
    make_hook(http_receiver)
    make_rule(sources=["table"])
    clock.move_to(TUESDAY)
    for day in range(12):
        target = build(100)
        if day == 9:
            edit(target / "manifest.json", lambda m: m["nodes"]["model.shop.orders"].update(alias="sales"))
        reports = read_target(target)
        report_events(*reports.events)
        report(*reports.runs)
        wait(clock, days=1)
    deliver()
    assert (alerts("title"), titles(http_receiver)) == ([], [])
    assert Monitor.objects.filter(asset__name__in=[ORDERS, "warehouse.main.sales"]).count() == 4


@pytest.mark.parametrize(
    ("materialized", "response", "arguments", "counts"),
    [
        ("table", {"code": "SELECT", "rows_affected": 0}, {}, {"row_count": 0}),
        ("seed", {"code": "INSERT", "rows_affected": 2}, {}, {"row_count": 2}),
        ("incremental", {"code": "MERGE", "rows_affected": 7}, {}, {"rows_written": 7}),
        ("incremental", {"rows_affected": 7}, {"full_refresh": True}, {}),
        ("table", {"code": "SUCCESS", "rows_affected": 1}, {}, {}),
        ("table", {"rows_affected": -1}, {}, {}),
        ("table", {"_message": "OK"}, {}, {}),
        ("table", {"rows_affected": 0}, {"empty": True}, None),
        ("view", {"code": "SUCCESS", "rows_affected": 1}, {}, None),
        ("", {"code": "CREATE VIEW", "rows_affected": -1}, {}, None),
    ],
)
def test_only_a_real_count_is_reported(materialized, response, arguments, counts):
    node = Node("orders", "orders", materialized=materialized)
    found = build_report(node, {"adapter_response": response}, {"which": "build", **arguments})
    assert found == (None if counts is None else {"type": "table_build", "table": "orders", **counts})
