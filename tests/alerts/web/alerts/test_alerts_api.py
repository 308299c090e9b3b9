from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.accounts.models import Token
from alerts.web.api import auth
from tests.support.factories import Api, deliver, make_webhook, report, run

pytestmark = pytest.mark.django_db


def test_alerts_are_listed_filtered_and_acknowledged():
    api = Api("operator")
    report(run("a", error="boom"), run("b"), run("c"))
    c, b, a = api.get("alerts").json()["items"]
    assert (a["title"], a["asset"]["name"], a["run"]["error"]) == ("a failed", "a", "boom")
    answer = api.post(f"alerts/{a['id']}/acknowledge", {"note": "on it"}).json()
    assert (answer["state"], answer["note"], answer["acknowledged_by"]) == (
        "acknowledged",
        "on it",
        "token operator",
    )
    assert api.post(f"alerts/{b['id']}/acknowledge").status_code == 200
    assert [alert["id"] for alert in api.get("alerts", state="open").json()["items"]] == [c["id"]]
    assert [alert["id"] for alert in api.get("alerts", workflow="b").json()["items"]] == [b["id"]]


def test_acknowledging_many_changes_none_if_one_is_unknown():
    api = Api()
    report(run(), run())
    ids = [alert["id"] for alert in api.get("alerts").json()["items"]]
    assert api.post("alerts/acknowledge", {"ids": [*ids, max(ids) + 1]}).status_code == 404
    assert len(api.get("alerts", state="open").json()["items"]) == 2
    assert api.post("alerts/acknowledge", {"ids": ids}).status_code == 200
    assert api.get("alerts", state="open").json() == {"items": [], "next": None}


def test_a_check_started_through_the_api_judges_first_and_shows_in_the_log(http_receiver):
    api = Api()
    make_webhook(http_receiver)
    api.post("runs", [run(error="boom"), run("unwatched")])
    started = api.post("checks")
    deliver()
    assert (started.status_code, started.json()["notices"], started.json()["skipped"]) == (202, 1, 1)
    [row] = api.get("log", workflow="load_orders").json()["items"]
    assert (row["status"], row["channel"], len(row["alerts"])) == ("sent", "hook", 1)
    assert "boom" in api.get(f"log/{row['id']}").json()["content"]
    assert [row["status"] for row in api.get("log", workflow="unwatched").json()["items"]] == ["skipped"]


@pytest.mark.parametrize("field", ["revoked_at", "expires_at"])
def test_a_token_stops_working_within_seconds_of_its_end(monkeypatch, field):
    api = Api("reporter")
    assert api.post("runs", run()).status_code == 200
    Token.objects.update(**{field: timezone.now() - timedelta(seconds=1)})
    later = auth.time.monotonic() + auth.TOKEN_MEMORY.total_seconds()
    monkeypatch.setattr(auth.time, "monotonic", lambda: later)
    assert api.post("runs", run()).status_code == 401


def test_health_needs_no_token(client):
    assert client.get("/healthz").json()["last_check"] is None
