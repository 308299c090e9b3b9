from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert, Kind
from alerts.routing.raising import MAX_NOTE, acknowledge, resolve
from deliveries.db import search_range
from deliveries.models import Envelope
from tests.support.alerts import raise_alert, raise_many
from tests.support.factories import (
    check,
    deliver,
    make_channel,
    make_user,
    report,
    report_events,
    run,
    subscribe,
)
from tests.support.receivers import Answer

pytestmark = pytest.mark.usefixtures("operator", "clock")


def listed(client, **query):
    return [alert.title for alert in client.get("/alerts/", query).context["page"].rows]


def open_titles():
    return sorted(Alert.objects.filter(state="open").values_list("title", flat=True))


def test_what_needs_attention_comes_first(client):
    for title, severity in [("old", "critical"), ("new", "critical"), ("warn", "warning"), ("note", "info")]:
        raise_alert(title, severity)
    acknowledge([raise_alert("seen").pk], by="bo")
    resolve(Alert.objects.filter(pk=raise_alert("over").pk), timezone.now())

    assert listed(client) == ["new", "old", "warn", "note", "seen", "over"]
    assert listed(client, state="acknowledged") == ["seen"]


def test_a_search_reads_every_open_alert_and_the_resolved_ones_a_range_at_a_time(client, monkeypatch):
    monkeypatch.setattr(search_range, "SHORT", 2)
    raise_alert("needle open")
    for number in range(7):
        raise_alert(f"needle {number}" if number % 3 == 0 else f"hay {number}")
    resolve(Alert.objects.exclude(title="needle open"), timezone.now())
    assert listed(client, q="needle") == ["needle open", "needle 6"]
    assert "Searched back to" in client.get("/alerts/?q=nothing").text
    assert "No alerts match" in client.get("/alerts/?q=nothing", headers={"HX-Request": "true"}).text

    seen, cursor = [], ""
    while cursor is not None:
        page = client.get("/alerts/", {"q": "needle", "cursor": cursor}).context["page"]
        seen, cursor = [*seen, *(alert.title for alert in page.rows)], page.next
    assert seen == ["needle open", "needle 6", "needle 3", "needle 0"]


def test_paging_shows_each_alert_once_while_new_ones_arrive(client):
    raise_many(70, "critical")
    raise_many(30, "warning", "warning")
    raise_many(20, "seen")
    acknowledge(list(Alert.objects.filter(title__startswith="seen").values_list("id", flat=True)), by="bo")
    expected = set(Alert.objects.values_list("title", flat=True))

    titles, cursor = [], ""
    while cursor is not None:
        page = client.get("/alerts/", {"cursor": cursor}).context["page"]
        titles, cursor = titles + [alert.title for alert in page.rows], page.next
        raise_alert(f"late {len(titles)}")
    assert (len(titles), set(titles)) == (120, expected)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"severity": "warning"}, ["drift"]),
        ({"kind": "schema_drift"}, ["drift"]),
        ({"owner": "zoë@example.com"}, ["Money failed"]),
        ({"owner": "example.com"}, []),
        ({"domain": "Finance"}, ["Money failed"]),
        ({"q": "money"}, ["Money failed"]),
        ({"q": "%"}, []),
        ({"time": "1h"}, ["Money failed"]),
        ({"since": "2027-01-04T10:30", "until": "2027-01-04T11:30"}, ["drift"]),  # on Rome's clock
        ({"domain": "Finance", "severity": "warning"}, []),
        ({"cursor": "9" * 40}, ["Money failed", "drift"]),
        ({"severity": "grave"}, []),
        ({"since": "0001-01-01T00:00"}, []),
        ({"asset": "9" * 40}, []),
        ({"q": "mon\0ey"}, ["Money failed"]),
        ({"message": "unknown"}, []),
    ],
)
def test_filters(client, query, expected):
    raise_alert("Money failed", workflow="money")
    raise_alert("drift", "warning", kind=Kind.SCHEMA_DRIFT, age=timedelta(hours=2))
    Asset.objects.filter(name="money").update(owners=["zoë@example.com", "Finance team"], domain="Finance")
    assert listed(client, **query) == expected


def test_search_finds_any_line_of_an_error(client):
    steps = [
        {"name": f"step {n}", "status": "failed", "error": f"OSError: {n}\nvolume {n}x"} for n in range(20)
    ]
    report(run("a", error="Job ID: j-17\nKeyError: 'id'"), run("b", steps=steps), run("c"))
    assert listed(client, q="job id: J-17") == ["a failed"]
    assert listed(client, q="volume 19x") == ["b failed"]


def test_a_messages_link_lists_exactly_its_alerts(client, http_receiver, clock):
    hook = make_channel("hook", url=http_receiver.url("/in"))
    for name in ("earlier", "kept", "withdrawn"):
        subscribe(name, hook)
    report(run("earlier"))
    check()
    http_receiver.answer("/in", Answer(500), Answer())
    report(run("kept"), run("withdrawn"), run("unrouted"))
    check()
    acknowledge([Alert.objects.get(asset__name="withdrawn").pk], by="bo")
    clock.shift(timedelta(minutes=1))
    deliver()
    acknowledge([Alert.objects.get(asset__name="kept").pk], by="bo")

    link = http_receiver.requests_to("/in")[-1].json["data"]["url"]
    assert listed(client, message=link.rpartition("=")[2]) == ["kept failed"]
    assert listed(client, message=Envelope.objects.earliest("id").uid) == ["earlier failed"]


def test_the_number_of_queries_is_fixed(client):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            client.get("/alerts/")
        return len(captured)

    raise_alert("one")
    few = queries()
    report(*(run(f"workflow {number}") for number in range(60)))
    assert queries() == few


def test_acknowledging_keeps_who_and_the_note(client):
    first, second, _ = (raise_alert(title) for title in "abc")
    acknowledge([second.pk], by="bo", note="mine")

    answer = client.post(
        "/alerts/acknowledge/", {"alert": [first.pk, second.pk], "note": "on it"}, follow=True
    )

    assert "Acknowledged 1 alert. 1 had been acknowledged already." in answer.text
    assert list(Alert.objects.order_by("id").values_list("acknowledged_by", "note")) == [
        ("ana@example.com", "on it"),
        ("bo", "mine"),
        ("", ""),
    ]


def test_acknowledging_all_that_match_spares_the_others_and_later_ones(client):
    raise_many(60)
    newest = raise_alert("other", "warning")
    raise_alert("later")
    client.post("/alerts/acknowledge/", {"filters": "severity=critical", "up_to": newest.pk})
    assert open_titles() == ["later", "other"]


@pytest.mark.parametrize("fields", [{"note": "x" * (MAX_NOTE + 1)}, {"alert": "x"}, {"alert": "9" * 30}])
def test_a_bad_acknowledgement_is_refused(client, fields):
    assert client.post("/alerts/acknowledge/", {"alert": raise_alert("a").pk} | fields).status_code == 400
    assert open_titles() == ["a"]


def test_a_link_cannot_acknowledge_and_neither_can_a_viewer(client):
    alert = raise_alert("a")
    assert client.get("/alerts/acknowledge/", {"alert": alert.pk}).status_code == 405
    client.force_login(make_user("bo@example.com", "viewer"))
    assert client.post("/alerts/acknowledge/", {"alert": alert.pk}).status_code == 403
    assert "/alerts/acknowledge/" not in client.get("/alerts/").text + client.get(f"/alerts/{alert.pk}/").text
    assert open_titles() == ["a"]


@pytest.mark.parametrize(("role", "left_open"), [("viewer", ["a"]), ("operator", []), ("admin", [])])
def test_the_admin_only_shows_and_acknowledges(client, role, left_open):
    alert = raise_alert("a")
    client.force_login(make_user("bo@example.com", role))
    page = f"/admin/inbox/alert/{alert.pk}"

    assert client.get(f"{page}/change/").status_code == 200
    assert [client.post(f"{page}/{verb}/").status_code for verb in ("change", "delete")] == [403, 403]
    client.post("/admin/inbox/alert/", {"action": "acknowledge", "_selected_action": alert.pk})
    assert open_titles() == left_open


def test_a_tables_alerts_include_those_of_its_tests(client):
    report_events({"type": "test_result", "table": "orders", "test": "not_null", "status": "success"})
    table, test = (Asset.objects.get(type=kind) for kind in ("table", "test_case"))
    Alert.objects.filter(pk=raise_alert("on the test").pk).update(asset=test)
    raise_alert("elsewhere")
    assert listed(client, asset=table.pk) == listed(client, asset=test.pk) == ["on the test"]
