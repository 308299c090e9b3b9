"""Real payloads, from real reports, against the schemas that the docs publish."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone
from jsonschema import Draft202012Validator

from alerts.detection.expectations.configure import save_terms
from alerts.detection.expectations.models import Terms
from alerts.detection.tables.configure import save_limits
from alerts.detection.tables.models import Limits
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert, Incident, Kind
from alerts.routing.rules.vocabulary import SOURCES
from channels.providers.webhook.incident import TYPES
from deliveries.queueing import Route, enqueue
from deliveries.trial import send_test
from tests.support.builds import build
from tests.support.factories import deliver, make_workflow, report, report_events, run
from tests.support.messages import finding, message
from tests.support.programs import ROOT
from tests.support.rules import describe, make_hook, make_rule, result, schema
from tests.support.silence import ago, batch, feed, wait
from tests.support.tables import days_before, load


def assert_valid(payload, format):
    published = json.loads((ROOT / f"docs/webhook-{format}.schema.json").read_text())
    Draft202012Validator(published).validate(payload)


def raise_one_of_each_kind(clock):
    """All but the three about services, whose evidence the schema leaves open."""
    make_rule(sources=SOURCES, destinations=[{"emails": ["ana@example.com"]}])
    make_rule("Changes", ["table"], [{"emails": ["ana@example.com"]}], triggers=[{"asset_changes": []}])
    for tag in ("gold", "silver"):
        describe("shop.orders", tags=[tag])
    terms = Terms("every 1h", longest=timedelta(minutes=10), shortest=timedelta(minutes=1))
    save_terms({make_workflow("nightly").pk: terms})
    report(run(error="Boom"), *(run("nightly", "successful", started_at=ago(seconds=s)) for s in (5, 900)))
    report(build("shop", failed=["shop.payments"], skipped=["shop.revenue"]))
    for status in ("failed", "success"):
        report_events(
            result(status=status, affected_rows=1),
            {"type": "suite_run", "suite": "nightly", "status": status, "passed": 3},
            {"type": "contract_status", "contract": "orders", "status": status},
        )
    metrics = {"type": "table_metrics", "table": "shop.orders", "row_count": 5, "metrics": {"nulls": 0.5}}
    save_limits({Asset.objects.get(name="shop.orders").pk: Limits(timedelta(hours=1), 10, ["nulls"])})
    report_events(*(load(at=at, metrics={"nulls": 0.01}) for at in days_before()))
    report_events(metrics, schema("id", "total"), schema("id", "tax"))
    feed(*(batch(at=ago(minutes=age), rows=100 + age % 3, latency_ms=100) for age in range(60, 0, -1)))
    feed(batch(rows=10**6, latency_ms=10**7, source_rows=100, target_rows=50))
    wait(clock, minutes=80)
    unseen = set(TYPES).difference(Alert.objects.values_list("kind", flat=True))
    assert {TYPES[kind][0] for kind in unseen} == {"service"}


def test_every_kind_of_alert_has_a_type_of_incident():
    assert set(Kind.values) == set(TYPES)


@pytest.mark.parametrize("format", ["batch", "incident"])
def test_every_kind_of_alert_and_a_test_message_match_the_schema(format, db, http_receiver, clock):
    raise_one_of_each_kind(clock)
    channel, alerts = make_hook(http_receiver, "all", format=format), Alert.objects.all()
    enqueue(
        [Route(a.pk, a.asset_id, False, channel, "", "a test", batch="all") for a in alerts], timezone.now()
    )
    deliver()
    send_test(channel)

    requests = http_receiver.requests_to("all")
    assert len(requests) == 1 + (len(alerts) if format == "incident" else 1)
    assert len({request.headers["webhook-id"] for request in requests}) == len(requests)
    for request in requests:
        assert_valid(request.json, format)


def test_a_failed_test_is_an_incident_on_its_table_with_its_rule_as_the_monitor(db, http_receiver, clock):
    make_hook(http_receiver, format="incident")
    rule = make_rule("Quality", ["test_case"], description="No empty ids")
    for rows in (12, 13):
        report_events(
            result(table="dw.shop.orders", column="id", affected_rows=rows, source="dbt", message="row 7")
        )
    clock.shift(timedelta(minutes=5))
    deliver()

    first, second = (request.json for request in http_receiver.requests)
    assert (first["asset"]["asset"]["type"], first["asset"]["asset"]["name"]) == ("dataset", "orders")
    assert [(parent["type"], parent["name"]) for parent in first["asset"]["parents"]] == [
        ("source", "dbt"),
        ("collection", "dw"),
        ("collection", "shop"),
    ]
    assert [each["asset"]["type"] for each in first["attribution_assets"]] == ["test_case"]
    assert first["monitor"] == {
        "id": rule.pk,
        "name": "Quality",
        "type": "field_health",
        "description": "No empty ids",
        "dimension": "validity",
    }
    assert {"column": "id", "affected_rows": 12}.items() <= first["incident"]["evidence"].items()
    assert first["incident"]["case_id"] == second["incident"]["case_id"] == Incident.objects.get().pk
    assert first["incident"]["id"] != second["incident"]["id"]
    assert "row 7" not in str(first)


@pytest.mark.parametrize(
    ("details", "evidence"), [({"x": 1}, {"x": 1}), ({}, {"message": "12 rows have no id."})]
)
def test_a_kind_that_the_format_does_not_know_keeps_its_name_and_evidence(details, evidence, line_to):
    payload = line_to("webhook", format="incident").payload(
        message([finding(kind="NEW_KIND", details=details)])
    )

    assert_valid(payload, "incident")
    assert (payload["incident"]["type"], payload["incident"]["evidence"]) == ("new_kind", evidence)
