from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert, Incident, Kind
from alerts.incidents.causes.regroup import regroup
from alerts.routing.incidents import actions
from alerts.routing.raising import acknowledge, resolve
from deliveries.db import search_range
from deliveries.models import Envelope
from tests.support.alerts import raise_alert, raise_many
from tests.support.causes import chain, ran
from tests.support.factories import (
    check,
    deliver,
    make_channel,
    report,
    report_events,
    run,
    subscribe,
)
from tests.support.incidents import incident_of
from tests.support.receivers import Answer

pytestmark = pytest.mark.usefixtures("operator", "clock")


def titles_on(answer):
    return [(row if isinstance(row, Alert) else row.incident).title for _, row in answer.context["rows"]]


def listed(client, **query):
    return titles_on(client.get("/alerts/", query))


def raise_alone(title, severity="critical"):
    return raise_alert(title, severity, workflow=title)


def test_what_needs_attention_comes_first(client):
    for title, severity in [("old", "critical"), ("new", "critical"), ("warn", "warning"), ("note", "info")]:
        raise_alone(title, severity)
    actions.acknowledge([raise_alone("seen").incident_id], by="bo")
    actions.resolve([raise_alone("over").incident_id], by="bo")

    assert listed(client) == ["new", "old", "warn", "note", "seen", "over"]
    assert (
        listed(client, state="acknowledged")
        == listed(client, state="acknowledged", view="alerts")
        == ["seen"]
    )
    assert [count for *_, count in client.get("/alerts/").context["tabs"]] == [None, 4, 1, None]


def test_a_search_reads_every_open_incident_and_the_resolved_ones_a_range_at_a_time(client, monkeypatch):
    monkeypatch.setattr(search_range, "SHORT", 2)
    raise_alone("needle open")
    for number in range(7):
        raise_alone(f"needle {number}" if number % 3 == 0 else f"hay {number}")
    resolve(Alert.objects.exclude(title="needle open"), timezone.now())
    assert listed(client, q="needle") == ["needle open", "needle 6"]
    assert "Searched back to" in client.get("/alerts/?q=nothing").text
    assert "No incidents match" in client.get("/alerts/?q=nothing", headers={"HX-Request": "true"}).text

    for view in ("", "alerts"):
        seen, cursor = [], ""
        while cursor is not None:
            answer = client.get("/alerts/", {"q": "needle", "cursor": cursor, "view": view})
            seen, cursor = seen + titles_on(answer), answer.context["page"].next
        assert sorted(seen) == ["needle 0", "needle 3", "needle 6", "needle open"]


@pytest.mark.parametrize("view", ["", "alerts"])
def test_paging_shows_each_row_once_while_new_ones_arrive(client, view):
    report(*(run(f"job {number}", "failed" if number < 70 else "aborted") for number in range(120)))
    actions.acknowledge(list(Incident.objects.values_list("id", flat=True))[::6], by="bo")
    expected = set(Alert.objects.values_list("title", flat=True))

    titles, cursor = [], ""
    while cursor is not None:
        answer = client.get("/alerts/", {"cursor": cursor, "view": view})
        titles, cursor = titles + titles_on(answer), answer.context["page"].next
        raise_alone(f"late {len(titles)}")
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
    assert listed(client, **query) == sorted(listed(client, **query, view="alerts")) == expected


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


@pytest.mark.parametrize("query", ["", "mine=1", "state=open", "view=alerts"])
def test_the_number_of_queries_is_fixed(client, query):
    def queries(numbers):
        for number in numbers:
            chain(f"cause {number}", f"follower {number}")
            report(ran(f"cause {number}", 0), ran(f"follower {number}", 10))
        Incident.objects.update(assignee=User.objects.get())
        regroup()
        with CaptureQueriesContext(connection) as captured:
            client.get(f"/alerts/?{query}")
        return len(captured)

    assert queries(range(1)) == queries(range(1, 60))


def test_mine_is_what_is_assigned_to_me_or_owned_by_me_or_my_teams(client):
    ana = User.objects.get()
    ana.aliases = ["@ana"]
    ana.save()
    Team.objects.create(name="Finance", aliases=["fin"]).members.add(ana)
    Team.objects.create(name="Growth")
    for name, owner in {"alias": "ANA", "team": "fin", "theirs": "Growth", "given": "Growth"}.items():
        raise_alone(name)
        Asset.objects.filter(name=name).update(owners=[owner])
    actions.assign([incident_of("given").pk], ana, "bo")
    assert listed(client, mine=1) == listed(client, mine=1, view="alerts") == ["given", "team", "alias"]


def test_repeats_are_one_row_and_every_alert_is_on_the_second_tab(client):
    raise_many(3)
    raise_alert("other")
    raise_alert("fine", "info", kind=Kind.RUN_STATUS)
    storm = ["storm 2", "storm 1", "storm 0"]

    assert listed(client) == ["other", "storm 2"]
    assert "3 alerts" in client.get("/alerts/").text
    assert listed(client, q="storm 0") == ["storm 2"]
    assert listed(client, view="alerts") == ["fine", "other", *storm]
    assert listed(client, incident=incident_of("storm").pk) == storm
    assert listed(client, kind="run_status") == ["fine"]


def test_a_tables_alerts_include_those_of_its_tests(client):
    report_events({"type": "test_result", "table": "orders", "test": "not_null", "status": "success"})
    table, test = (Asset.objects.get(type=kind) for kind in ("table", "test_case"))
    raise_alert("on the test")
    for model in (Alert, Incident):
        model.objects.update(asset=test)
    Asset.objects.filter(pk=table.pk).update(owners=["Finance"])
    raise_alert("elsewhere")
    assert "Owner: Finance" in client.get("/alerts/").text
    assert listed(client, asset=table.pk) == listed(client, asset=test.pk) == ["on the test"]
