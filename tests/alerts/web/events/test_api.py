from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import Event
from tests.support.factories import make_token, report_events

pytestmark = pytest.mark.django_db
AT = "2026-03-01T10:00:00Z"
RESULT = {"type": "test_result", "table": "shop.orders", "test": "not_null_id", "status": "failed"}
EVERY_TYPE = [
    {**RESULT, "column": "id", "affected_rows": 12, "at": AT, "updated_by": "ci", "is_bot": True},
    {"type": "schema", "table": "shop.orders", "columns": [{"name": "id", "type": "bigint"}], "at": AT},
    {"type": "schema", "topic": "orders", "columns": [{"name": "id"}], "at": AT},
    {"type": "suite_run", "suite": "nightly", "passed": 3, "failed": 1, "at": AT},
    {"type": "table_metrics", "table": "shop.orders", "row_count": 7, "metrics": {"id.max": 9}, "at": AT},
    {"type": "contract_status", "contract": "orders", "table": "shop.orders", "status": "Violated", "at": AT},
    {"type": "asset", "name": "shop.orders", "owners": ["Ana@example.com"], "unknown": 1},
]


@pytest.fixture
def api(client):
    headers = {"Authorization": f"Bearer {make_token()}"}

    def call(body=None, **query):
        if body is None:
            return client.get("/api/v1/events", query, headers=headers).json()
        return client.post("/api/v1/events", body, content_type="application/json", headers=headers)

    return call


def test_every_type_is_stored_once_in_any_order(api):
    assert api(EVERY_TYPE).json() == {"accepted": 7}
    api(EVERY_TYPE[::-1])
    assert sorted(
        (e["type"], e["asset"]["type"], e["asset"]["name"], e["status"]) for e in api()["items"]
    ) == [
        ("contract_status", "data_contract", "orders", "failed"),
        ("schema", "table", "shop.orders", ""),
        ("schema", "topic", "orders", ""),
        ("suite_run", "test_suite", "nightly", "failed"),
        ("table_metrics", "table", "shop.orders", ""),
        ("test_result", "test_case", "shop.orders.not_null_id", "failed"),
    ]
    table = Asset.objects.get(name="shop.orders")
    assert table.owners == ["ana@example.com"]
    assert {asset.type for asset in table.downstream.all()} == {"test_case", "data_contract"}


def test_the_list_filters_and_pages(api):
    api(EVERY_TYPE)
    (result,) = api(type="test_result")["items"]
    assert (result["data"]["affected_rows"], result["updated_by"], result["is_bot"]) == (12, "ci", True)
    first = api(asset="shop.orders", limit=3)
    rest = api(asset="shop.orders", cursor=first["next"])
    assert len({event["id"] for event in first["items"] + rest["items"]}) == 4
    assert api(start="2026-03-02T00:00:00Z")["items"] == api(asset="unknown")["items"] == []


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({**RESULT, "status": "meh"}, "status"),
        ({**RESULT, "affected_rows": -1}, "affected_rows"),
        ({**RESULT, "type": "rumour"}, "type"),
        ({"table": "t"}, "type"),
        ({"type": "schema", "table": "t", "columns": [{"type": "int"}]}, "columns.0.name"),
        ({"type": "schema", "columns": []}, ""),
        ({"type": "suite_run", "suite": "s"}, ""),
        ({"type": "table_metrics", "table": "t", "metrics": {"a": "NaN"}}, "metrics.a"),
        ({**RESULT, "upstream": [{"name": "x", "type": "shelf"}]}, "upstream.0.type"),
        (7, ""),
    ],
)
def test_a_bad_item_is_named_and_nothing_is_stored(api, bad, field):
    response = api([RESULT, bad])
    assert response.status_code == 422
    assert [(p["index"], p["field"]) for p in response.json()["detail"]] == [(1, field)]
    assert not Asset.objects.exists()


def test_a_warning_is_a_mild_failure():
    report_events({**RESULT, "status": "Warn"})
    event = Event.objects.get()
    assert (event.status, event.data["severity"]) == ("failed", "warning")


def test_a_column_tells_test_cases_apart_unless_their_name_has_it():
    report_events(
        RESULT,
        {**RESULT, "column": "id"},
        {**RESULT, "test": "not_null", "column": "id"},
        {**RESULT, "test": "not_null", "column": "n"},
    )
    assert set(Asset.objects.filter(type="test_case").values_list("name", flat=True)) == {
        "shop.orders.not_null_id",
        "shop.orders.id.not_null",
        "shop.orders.n.not_null",
    }


def test_without_a_time_only_a_prompt_repeat_is_dropped(time_machine):
    passed = {**RESULT, "status": "passed"}
    report_events(RESULT, RESULT, passed)
    report_events(RESULT, passed)
    report_events(passed)
    report_events(RESULT)
    time_machine.move_to(timezone.now() + timedelta(hours=1))
    report_events(RESULT)
    statuses = Event.objects.order_by("at").values_list("status", flat=True)
    assert list(statuses) == ["failed", "success", "failed", "failed"]


def test_storing_and_judging_take_a_fixed_number_of_queries():
    def queries(prefix, count):
        tables = [f"{prefix}{n}" for n in range(count)]
        with CaptureQueriesContext(connection) as captured:
            for name in "ab":
                report_events(
                    *({"type": "schema", "table": t, "columns": [{"name": name}]} for t in tables),
                    *({**RESULT, "table": t, "owners": [name], "upstream": [t + name]} for t in tables),
                )
        return len(captured)

    queries("first", 1)  # so that both find earlier alerts, which their failed tests might explain
    assert queries("few", 2) == queries("many", 300)
