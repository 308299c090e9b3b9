import pytest

from alerts.facts.events.models import Event
from alerts.incidents.alerts.models import Alert
from tests.support.factories import report_events

pytestmark = pytest.mark.django_db


def schema(hour, source="default", **columns):
    return {
        "type": "schema",
        "table": "shop.orders",
        "source": source,
        "at": f"2026-03-01T{hour:02}:00:00Z",
        "columns": [{"name": name, "type": kind} for name, kind in columns.items()],
    }


def summaries():
    return list(Alert.objects.order_by("occurred_at").values_list("summary", flat=True))


def test_changed_columns_are_one_alert_with_the_difference():
    report_events(schema(1, id="int", note="text"))
    assert summaries() == []
    for _ in range(2):
        report_events(schema(2, id="bigint", total="numeric"))
    alert = Alert.objects.get()
    assert (alert.kind, alert.severity, alert.asset.name) == ("schema_drift", "warning", "shop.orders")
    assert alert.summary == "Deleted: note (text). Updated: id (int to bigint). Added: total (numeric)."
    assert alert.details["added"] == [{"name": "total", "type": "numeric"}]
    assert alert.details["deleted"] == [{"name": "note", "type": "text"}]
    assert alert.details["updated"][0]["old"] == {"name": "id", "type": "int"}
    assert Event.objects.get(pk=alert.details["event_id"]).changes["added"] == alert.details["added"]


def test_order_letter_case_and_unsaid_types_are_no_drift():
    report_events(schema(1, id="int", note="text"), schema(2, note="TEXT", id=""))
    assert summaries() == []
    report_events(schema(3, id="bigint", note="text"))
    assert summaries() == ["Updated: id (int to bigint)."]


def test_a_late_snapshot_is_no_drift_and_no_baseline():
    for snapshot in (schema(5, id="int", total="int"), schema(1, id="int"), schema(6, id="int", total="int")):
        report_events(snapshot)
    assert summaries() == []


def test_snapshots_judged_together_are_taken_in_order_of_time():
    report_events(schema(3, id="int"), schema(1, id="int"), schema(2, id="int", a="int"))
    assert summaries() == ["Added: a (int).", "Deleted: a (int)."]


def test_producers_are_not_compared_and_a_change_that_both_see_is_one_alert():
    report_events(schema(1, "dbt", id="INTEGER", a="VARCHAR"), schema(2, "poller", id="int4", a="text"))
    assert summaries() == []
    report_events(schema(3, "poller", id="int4"))
    report_events(schema(4, "dbt", id="INTEGER"))
    assert summaries() == ["Deleted: a (text)."]


def test_a_column_that_may_now_be_null_is_updated():
    for nullable in (False, True):
        columns = [{"name": "id", "type": "int", "nullable": nullable}]
        report_events({"type": "schema", "container": "s3://lake/orders", "columns": columns})
    assert summaries() == ["Updated: id (int not null to int)."]
