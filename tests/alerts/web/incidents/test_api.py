from datetime import datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from alerts.accounts.models import AuditEntry
from alerts.accounts.people.models import Team as PeopleTeam
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Activity, Incident
from alerts.web.api.filters import FEW_ASSETS
from tests.support.causes import DOWN, chain
from tests.support.factories import Api, make_user, report, run
from tests.support.incidents import Team, incident_of

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
BODIES = {
    "acknowledge": {},
    "resolve": {},
    "reopen": {},
    "assign": {"to": None},
    "comments": {"text": "Looking"},
    "severity": {"severity": "warning"},
    "detach": {},
}


@pytest.fixture
def api():
    return Api("operator")


@pytest.fixture
def pk():
    report(run(error="Disk full"))
    return incident_of().pk


def names(api, **query):
    return [item["asset"]["name"] for item in api.get("incidents", **query).json()["items"]]


def test_repeats_are_one_item_and_their_alerts_name_it(api, pk):
    report(run(error="Disk full"))
    Asset.objects.update(owners=["Finance"], tags=["gold"])
    [item] = api.get("incidents").json()["items"]
    assert (item["id"], item["state"], item["severity"]) == (pk, "open", "critical")
    assert (item["alert_count"], item["follower_count"], item["assignee"]) == (2, 0, None)
    assert (item["asset"]["owners"], item["asset"]["tags"]) == (["Finance"], ["gold"])
    assert item["url"].endswith(f"/incidents/{pk}/")
    assert api.get(f"incidents/{pk}").json().items() >= item.items()
    report(run("other", error="Timeout"))
    assert [alert["incident_id"] for alert in api.get("alerts", incident=pk).json()["items"]] == [pk, pk]


def test_a_runbook_that_a_person_wrote_is_masked_as_on_the_page(api, pk):
    Asset.objects.update(runbook="psql postgres://etl:hunter2secret@db/shop")
    runbook = api.get(f"incidents/{pk}").json()["runbook"]
    assert runbook.startswith("psql postgres://")
    assert "hunter2secret" not in runbook


def test_filters_and_paging(api):
    make_user("bo@example.com", aliases=["@bo"])
    report(run("a", error="Disk full"), run("b", error="Timeout"), run("c", error="No such file"))
    Asset.objects.filter(name="c").update(owners=["bo@example.com"])
    api.post(f"incidents/{incident_of('a').pk}/assign", {"to": "@bo"})
    api.post(f"incidents/{incident_of('a').pk}/acknowledge")
    api.post(f"incidents/{incident_of('b').pk}/severity", {"severity": "info"})
    assert names(api, state="open") == ["c", "b"]
    assert names(api, state="acknowledged") == names(api, assignee="BO@example.com") == ["a"]
    assert names(api, severity="info") == names(api, workflow="b") == ["b"]
    assert names(api, owner="@bo") == ["c"]
    assert names(api, assignee="nobody@example.com") == []
    assert names(api, limit=2, cursor=api.get("incidents", limit=2).json()["next"]) == ["a"]


def test_a_source_of_many_workflows_is_paged_without_its_followers(api):
    healthy = [f"idle{n}" for n in range(FEW_ASSETS)]
    report(*(run(name, "successful") for name in healthy))
    chain("extract", "load")
    report(run("a", error="Disk full"), run("extract", error=DOWN), run("load", error=DOWN))
    report(run("b", error="Timeout", source="other"))
    assert names(api, source="default") == ["extract", "a"]
    first = api.get("incidents", source="default", limit=1).json()
    assert [item["asset"]["name"] for item in first["items"]] == ["extract"]
    assert names(api, source="default", limit=1, cursor=first["next"]) == ["a"]


def test_a_late_cause_keeps_the_followers_id_and_notes_until_it_is_detached(api):
    chain("extract", "load")
    report(run("load", error=DOWN))
    follower = incident_of("load").pk
    api.post(f"incidents/{follower}/comments", {"text": "Looking"})
    report(run("extract", error=DOWN, ended_at=incident_of("load").opened_at - timedelta(minutes=1)))
    cause = incident_of("extract").pk
    assert names(api) == ["extract"]
    assert names(api, workflow="load") == names(api, caused_by=cause) == ["load"]
    whole = api.get(f"incidents/{cause}").json()
    assert (whole["follower_count"], [one["id"] for one in whole["followers"]]) == (1, [follower])
    own = api.get(f"incidents/{follower}").json()
    assert (own["caused_by"], own["note"]) == (cause, "Looking")

    assert api.post(f"incidents/{cause}/detach").status_code == 409
    for _ in range(2):
        assert api.post(f"incidents/{follower}/detach").json()["caused_by"] is None
    assert names(api) == ["extract", "load"]


def test_an_acknowledgement_covers_repeats_until_it_is_undone(api, http_receiver, wait):
    team = Team(http_receiver, "load_orders")
    report(run(error="Disk full"))
    wait(seconds=2)
    pk = incident_of().pk
    taken = api.post(f"incidents/{pk}/acknowledge", {"for": "2h", "note": "On it"}).json()
    since, until = (datetime.fromisoformat(taken[f"acknowledged_{end}"]) for end in ("at", "until"))
    assert (taken["state"], taken["note"], until - since) == ("acknowledged", "On it", timedelta(hours=2))
    report(run(error="Disk full"))
    wait(seconds=2)
    alerts = api.get("alerts").json()["items"]
    assert [(one["state"], bool(one["acknowledged_at"])) for one in alerts] == [("acknowledged", True)] * 2
    assert team.open_pages == ["acknowledged"]

    assert api.post(f"incidents/{pk}/reopen").json()["state"] == "open"
    alerts = api.get("alerts").json()["items"]
    assert {(one["state"], one["acknowledged_at"], one["acknowledged_by"]) for one in alerts} == {
        ("open", None, "")
    }
    done = api.post(f"incidents/{pk}/resolve", {"note": "Freed"}).json()
    for _ in range(3):
        wait(seconds=2)
    assert team.open_pages == []
    assert [(entry["type"], entry["note"]) for entry in done["timeline"] if entry["by"]] == [
        ("acknowledged", "On it"),
        ("reopened", ""),
        ("resolved", "Freed"),
    ]


@pytest.mark.parametrize("body", ["", {}, {"for": None, "note": None}])
def test_an_acknowledgement_lasts_eight_hours_by_default(api, pk, body):
    api.post(f"incidents/{pk}/acknowledge", body)
    assert incident_of().acknowledged_until - incident_of().acknowledged_at == timedelta(hours=8)


@pytest.mark.parametrize(
    ("route", "body", "field", "said"),
    [
        ("acknowledge", {"for": "soon"}, "for", "a number and a unit"),
        ("acknowledge", {"for": 8}, "for", "a number and a unit"),
        ("acknowledge", {"for": "0"}, "for", "must last"),
        ("acknowledge", {"for": "9999d"}, "for", "at most"),
        ("acknowledge", {"fro": "1h"}, "fro", "not permitted"),
        ("resolve", {"note": "x" * 2_001}, "note", "at most 2000"),
        ("assign", {}, "to", "required"),
        ("assign", {"to": "who@example.com"}, "to", "No user"),
        ("assign", {"to": "Finance"}, "to", "is a team"),
        ("assign", {"to": "left@example.com"}, "to", "no longer an active user"),
        ("comments", {"text": " \n"}, "text", "needs some text"),
        ("severity", {"severity": "dire"}, "severity", "critical"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(api, pk, route, body, field, said):
    make_user("left@example.com", is_active=False)
    PeopleTeam.objects.create(name="Finance")
    for answer in (
        api.post(f"incidents/{pk}/{route}", body),
        api.post(f"incidents/{route}", body | {"ids": [pk]}),
    ):
        assert answer.status_code == 422
        [problem] = answer.json()["detail"]
        assert problem["field"] == field
        assert said in problem["message"]
    assert not Activity.objects.exists()


@pytest.mark.parametrize("route", ["assign", "comments", "severity"])
def test_a_body_that_is_needed_is_asked_for(api, pk, route):
    assert api.post(f"incidents/{pk}/{route}").status_code == 422


@pytest.mark.parametrize(("route", "body"), BODIES.items())
def test_a_viewer_and_an_unknown_id_are_refused(api, pk, route, body):
    assert Api("viewer").post(f"incidents/{pk}/{route}", body).status_code == 403
    for answer in (
        api.post(f"incidents/{pk + 1}/{route}", body),
        api.post(f"incidents/{route}", body | {"ids": [pk, pk + 1]}),
    ):
        assert (answer.status_code, answer.json()) == (404, {"detail": f"There is no incident {pk + 1}"})
    assert not Activity.objects.exists()


def test_a_state_that_does_not_allow_it_is_a_conflict(api, pk, wait):
    api.post(f"incidents/{pk}/resolve")
    assert api.post(f"incidents/{pk}/resolve").status_code == 200
    assert api.post(f"incidents/{pk}/acknowledge").status_code == 409
    wait(hours=1)
    report(run(error="Disk full"))
    newer = incident_of().pk
    refused = api.post(f"incidents/{pk}/reopen")
    assert refused.status_code == 409
    assert f"incident {newer} has the same problem" in refused.json()["detail"]


def test_work_on_many_is_audited_and_takes_a_fixed_number_of_queries(api):
    make_user("bo@example.com")
    bodies = BODIES | {"assign": {"to": "bo@example.com"}}
    del bodies["detach"]

    def queries(count):
        report(*(run(f"job_{count}_{n}", error="") for n in range(count)))
        ids = list(Incident.objects.filter(assignee=None).values_list("id", flat=True))
        api.get("incidents")
        with CaptureQueriesContext(connection) as made:
            for route, body in bodies.items():
                items = api.post(f"incidents/{route}", body | {"ids": ids}).json()["items"]
            api.get("incidents")
        assert [(i["state"], i["severity"], i["assignee"], i["note"]) for i in items] == [
            ("open", "warning", "bo@example.com", "Looking")
        ] * count
        return len(made)

    queries(1)
    assert queries(2) >= queries(20) - 1  # a token is read again every two seconds
    assert AuditEntry.objects.filter(content_type__model="incident").count() == 23 * len(bodies)


def test_the_timeline_exports_as_markdown(api, pk):
    api.post(f"incidents/{pk}/resolve", {"note": "Freed some space"})
    answer = Api("viewer").get(f"incidents/{pk}/timeline.md")
    assert answer["Content-Type"] == "text/markdown; charset=utf-8"
    text = answer.content.decode()
    assert text.startswith(f"# Incident {pk}")
    assert text.index("Disk full") < text.index("Freed some space")
