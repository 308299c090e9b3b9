"""What the list routes share. Their answers are written without the models that describe them."""

import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.incidents.alerts.models import Alert
from alerts.web.alerts.api import StoredAlert
from alerts.web.api import filters
from alerts.web.check.api import LogRow
from alerts.web.rules.api import StoredRule
from alerts.web.workflows.api import StoredRun
from deliveries import log
from deliveries.codes import ReasonCode
from deliveries.models import LogEntry
from tests.support.factories import Api, report, run

pytestmark = pytest.mark.django_db


@pytest.fixture
def api():
    """Three workflows of each source. Those of `quiet` failed once, before the others failed four times."""
    now = timezone.now()
    for hours, sources in [(5, ["quiet"]), *((hours, ["busy", "other"]) for hours in (4, 3, 2, 1))]:
        at = now - timedelta(hours=hours)
        report(*(run(f"load_{n}", source=source, ended_at=at) for n in range(3) for source in sources))
        alerts = Alert.objects.filter(occurred_at=at).order_by("id").values_list("id", "asset")
        log.write(
            [
                log.Line(LogEntry.Status.SENT, ReasonCode.DELIVERED, "OK", [log.About(*alert)])
                for alert in alerts
            ],
            at,
        )
    return Api()


def every_page(api, route, **query):
    items, cursor = [], {}
    while True:
        page = api.get(route, limit=2, **query, **cursor).json()
        items += page["items"]
        if not page["next"]:
            return items
        cursor = {"cursor": page["next"]}


@pytest.mark.parametrize("route", ["runs", "alerts", "log"])
@pytest.mark.parametrize(("source", "count"), [("busy", 12), ("quiet", 3)])
def test_a_source_of_many_assets_is_listed_like_one_of_few(api, monkeypatch, route, source, count):
    expected = api.get(route, source=source).json()["items"]
    monkeypatch.setattr(filters, "FEW_ASSETS", 2)
    monkeypatch.setattr(filters, "RECENT_PAGES", 4)

    assert len(expected) == count
    assert every_page(api, route, source=source) == expected


@pytest.mark.parametrize("route", ["runs", "alerts", "log"])
def test_a_busy_sources_assets_are_not_all_read(api, monkeypatch, route):
    monkeypatch.setattr(filters, "FEW_ASSETS", 2)
    with CaptureQueriesContext(connection) as queries:
        assert len(api.get(route, source="busy", limit=2).json()["items"]) == 2

    by_source = [query["sql"] for query in queries if "'busy'" in query["sql"]]
    assert [sql.rpartition("LIMIT ")[2] for sql in by_source] == ["3", "3"]


def test_an_alerts_log_rows_can_be_narrowed_by_source(api):
    alert = api.get("alerts", source="quiet").json()["items"][0]["id"]

    assert [row["alerts"] for row in api.get("log", alert=alert, source="quiet").json()["items"]] == [[alert]]
    assert api.get("log", alert=alert, source="busy").json()["items"] == []


@pytest.mark.parametrize(
    ("route", "model"), [("runs", StoredRun), ("alerts", StoredAlert), ("log", LogRow), ("rules", StoredRule)]
)
def test_a_listed_row_is_what_its_model_describes(api, route, model):
    api.post("rules", {"name": "Größe", "sources": ["pipeline"], "template": {"subject": "Look"}})

    item = api.get(route).json()["items"][0]

    assert item.keys() == model.model_fields.keys()
    assert model.model_validate(item).id == item["id"]
    if route == "runs":
        assert re.fullmatch(r"[\d-]{10}T[\d:]{8}(\.\d{3})?Z", item["ended_at"])
    else:
        assert item.items() <= api.get(f"{route}/{item['id']}").json().items()
