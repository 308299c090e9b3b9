from datetime import timedelta

import pytest

from alerts.incidents.alerts.models import Activity, Incident
from alerts.routing.incidents import actions
from alerts.routing.raising import MAX_NOTE
from tests.support.alerts import raise_alert
from tests.support.causes import chain, ran
from tests.support.factories import make_user, report, run
from tests.support.incidents import incident_of

pytestmark = pytest.mark.usefixtures("operator", "clock")


def act(client, action, *workflows, **fields):
    ids = [incident_of(workflow).pk for workflow in workflows]
    return client.post("/incidents/act/", {"action": action, "incident": ids} | fields, follow=True)


def open_titles():
    return sorted(Incident.objects.filter(state="open").values_list("title", flat=True))


@pytest.mark.parametrize(("length", "hours"), [("", 8), ("2 days", 48)])
def test_acknowledging_keeps_who_the_note_and_the_time(client, length, hours):
    report(run("a"), run("b"), run("c"))
    actions.resolve([incident_of("b").pk], "bo")

    answer = act(client, "acknowledge", "a", "b", note="on it", length=length)

    assert "Acknowledged 1 incident. 1 was resolved already." in answer.text
    taken = incident_of("a")
    assert (taken.acknowledged_by, taken.note, open_titles()) == ("ana@example.com", "on it", ["c failed"])
    assert taken.acknowledged_until - taken.acknowledged_at == timedelta(hours=hours)


def test_every_action_works_on_several_at_once(client):
    chain("extract", "a", "b")
    report(ran("extract", 0), ran("a", 10), ran("b", 20))
    bo = make_user("bo@example.com")
    for action, fields, outcome, expected in [
        ("acknowledge", {}, "Acknowledged", {"state": "acknowledged"}),
        ("reopen", {}, "Reopened", {"state": "open"}),
        ("assign", {"assignee": bo.pk}, "Assigned", {"assignee": bo}),
        ("assign", {"assignee": "nobody"}, "Assigned", {"assignee": None}),
        ("comment", {"note": "look"}, "Commented on", {"note": "look"}),
        ("change_severity", {"new_severity": "info"}, "Changed the severity of", {"severity": "info"}),
        ("detach", {}, "Detached", {"detached": True}),
        ("resolve", {}, "Resolved", {"state": "resolved"}),
        ("reopen", {}, "Reopened", {"state": "open"}),
    ]:
        assert f"{outcome} 2 incidents." in act(client, action, "a", "b", **fields).text
        assert Incident.objects.filter(asset__name__in="ab", **expected).count() == 2, action


@pytest.mark.parametrize("view", ["", "&view=alerts"])
def test_acknowledging_all_that_match_spares_the_others_and_later_ones(client, view):
    report(*(run(f"storm {number}") for number in range(60)))
    newest = raise_alert("other", "warning").incident_id
    report(run("later"))
    act(client, "acknowledge", filters=f"severity=critical{view}", up_to=newest)
    assert open_titles() == ["later failed", "other"]


@pytest.mark.parametrize(
    ("action", "fields", "cause"),
    [
        ("acknowledge", {"note": "x" * (MAX_NOTE + 1)}, "at most 2,000"),
        ("acknowledge", {"incident": "x"}, "whole number"),
        ("acknowledge", {"incident": "9" * 30}, "less than"),
        ("acknowledge", {"length": "soon"}, "a number and a unit"),
        ("acknowledge", {"length": "0"}, "needs some time"),
        ("delete", {}, "delete is not one"),
        ("assign", {}, "Choose whom"),
        ("assign", {"assignee": 987654}, "987654 is not one"),
        ("comment", {"note": " "}, "needs some text"),
        ("change_severity", {}, "Choose a severity"),
    ],
)
def test_bad_input_is_refused_with_its_cause(client, action, fields, cause):
    report(run("a"))
    answer = act(client, action, "a", **fields)
    assert (answer.status_code, cause in answer.text, Activity.objects.count()) == (400, True, 0)


def test_an_incident_with_a_successor_says_why_it_stays_resolved(client):
    report(ran("a", 0), ran("a", 5, "successful"))
    first = incident_of("a").pk
    report(ran("a", 100))
    assert "has the same problem now" in act(client, "reopen", incident=first).text


def test_a_link_cannot_act_and_neither_can_a_viewer(client):
    alert = raise_alert("a")
    assert (
        client.get("/incidents/act/", {"action": "resolve", "incident": alert.incident_id}).status_code == 405
    )
    client.force_login(make_user("bo@example.com", "viewer"))
    assert act(client, "resolve", "load").status_code == 403
    for page in ("/alerts/", alert.get_absolute_url(), alert.incident.get_absolute_url()):
        assert "/incidents/act/" not in client.get(page).text
    assert open_titles() == ["a"]


@pytest.mark.parametrize(("role", "left_open"), [("viewer", ["a"]), ("operator", []), ("admin", [])])
def test_the_admin_only_shows_alerts_and_acknowledges_their_incidents(client, role, left_open):
    alert, _ = raise_alert("repeated"), raise_alert("a")
    client.force_login(make_user("bo@example.com", role))
    page = f"/admin/inbox/alert/{alert.pk}"

    assert client.get(f"{page}/change/").status_code == 200
    assert [client.post(f"{page}/{verb}/").status_code for verb in ("change", "delete")] == [403, 403]
    client.post("/admin/inbox/alert/", {"action": "acknowledge", "_selected_action": alert.pk})
    assert open_titles() == left_open
