"""Destinations, people and causes change while an incident lasts."""

from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.detection.expectations.configure import save_terms
from alerts.detection.expectations.models import Terms
from alerts.incidents.alerts.models import Mute
from alerts.incidents.causes.models import Follower
from alerts.incidents.causes.regroup import regroup
from alerts.routing.incidents import actions
from alerts.routing.workflows.subscriptions import save_choices
from tests.support import silence
from tests.support.causes import DOWN, chain
from tests.support.factories import check, make_channel, make_user, make_workflow, report, run, subscribe
from tests.support.incidents import Team, incident_of

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
ANA = "ana@example.com"


@pytest.fixture
def team(http_receiver):
    return Team(http_receiver, "load_orders")


def unsubscribe_all(workflow="load_orders"):
    save_choices({make_workflow(workflow).pk: {}})


def mute(workflow, minutes):
    now = timezone.now()
    Mute.objects.create(name="Works", assets=[workflow], start=now, end=now + timedelta(minutes=minutes))


def test_a_removed_pager_has_its_page_closed_and_gets_no_reminder(http_receiver, team, after):
    after(0, run())
    actions.acknowledge([incident_of().pk], ANA, length=timedelta(hours=1))
    unsubscribe_all()
    successor = Team(http_receiver, "load_orders", name="new-")
    after(5, run())
    after(60)
    assert (team.open_pages, successor.open_pages) == (["acknowledged"], ["triggered"])
    after(5, run(status="successful"))
    assert (team.open_pages, successor.open_pages) == ([], [])


def test_a_held_reminder_goes_to_whoever_was_picked_instead(http_receiver, team, after):
    after(0, run())
    actions.acknowledge([incident_of().pk], ANA, length=timedelta(hours=1))
    after(5, run())
    mute("load_orders", 120)
    after(60)
    unsubscribe_all()
    successor = Team(http_receiver, "load_orders", name="new-")
    after(65)
    assert (len(team.pages), len(team.chat_subjects)) == (1, 1)
    assert successor.open_pages == ["triggered"]
    assert [subject.split(":")[0] for subject in successor.chat_subjects] == ["Reopened"]
    after(5, run(status="successful"))
    assert (team.open_pages, successor.open_pages) == ([], [])


def test_a_removed_pager_does_not_get_the_error_that_waited_for_its_hour(team, after):
    for error in ("Disk full", "Permission denied", "Table is missing"):
        after(5, run(error=error))
    unsubscribe_all()
    after(60)
    assert len(team.pages) == 2


def test_a_removed_pager_does_not_get_the_follower_that_it_was_spared(team, after):
    chain("load_orders", "report")
    team.watch("report")
    after(0, run(error=DOWN), run("report"))
    unsubscribe_all("report")
    actions.detach([incident_of("report").pk], ANA)
    after(1)
    assert team.pages == ["load_orders"]


def test_whoever_has_not_heard_of_a_detached_incident_is_told_of_its_followers(team, after):
    chain("load_orders", "staging", "report")
    team.watch("report")
    after(0, run(error=DOWN))
    after(1, run("staging", error="Bad credentials"))
    after(1, run("report", error="No rows"))
    actions.detach([incident_of("staging").pk], ANA)
    after(1)
    assert team.pages == ["load_orders", "report"]


def test_a_follower_that_was_spared_since_it_reopened_pages_when_it_is_detached(team, after):
    chain("load_orders", "report")
    team.watch("report")
    after(0, run("report"))
    actions.acknowledge([incident_of("report").pk], ANA)
    after(60, run(error=DOWN))
    after(5, run("report", error="No rows"))
    assert team.pages == ["report", "load_orders"]
    actions.detach([incident_of("report").pk], ANA)
    after(1)
    assert (team.pages[2:], team.open_pages) == (["report"], ["triggered", "triggered"])


def test_a_reopened_cause_takes_over_what_failed_while_it_counted_as_resolved(team, after):
    chain("load_orders", "report")
    after(0, run(error=DOWN))
    actions.resolve([incident_of().pk], ANA)
    after(20, run("report"))
    after(20)
    regroup()
    assert not Follower.objects.exists()
    actions.reopen([incident_of().pk], ANA)
    regroup()
    assert Follower.objects.get().cause == incident_of()


def test_resolving_a_cause_keeps_no_other_squad_from_learning_that_its_job_failed(http_receiver, team, after):
    chain("load_orders", "report")
    team.watch("report")
    subscribe("report", make_channel("finance", "slack", url=http_receiver.url("finance")))
    after(0, run(error=DOWN))
    after(5, run("report"))
    actions.resolve([incident_of().pk], ANA)
    after(1)
    check()
    assert [b"report failed" in request.body for request in http_receiver.requests_to("finance")] == [True]
    assert team.chat_subjects[1:] == ["Resolved - load_orders failed"]
    assert (team.pages, team.open_pages) == (["load_orders"], [])


def test_nobody_is_paged_for_a_follower_that_was_resolved_with_its_cause(http_receiver, after):
    chain("load_orders", "report")
    finance = Team(http_receiver, "report")
    report(run(error=DOWN), run("report"))
    actions.resolve([incident_of().pk], ANA)
    after(1)
    assert finance.pages == []
    assert b"report failed" in http_receiver.requests_to("chat")[0].body


def test_a_follower_that_stays_away_after_its_cause_has_recovered_pages_for_its_missed_run(
    team, after, clock
):
    chain("load_orders", "report")
    team.watch("report")
    silence.wait(clock, minutes=1)
    save_terms({make_workflow("report").pk: Terms("2h")})
    after(0, run(error=DOWN), run("report"))
    after(10, run(status="successful"))
    assert (team.pages, team.open_pages) == (["load_orders"], [])
    silence.wait(clock, hours=4)
    after(0)
    assert (team.pages, team.open_pages) == (["load_orders", "report"], ["triggered"])


def test_messages_and_pages_do_not_pass_off_a_former_user_as_having_it(
    http_receiver, team, after, client, operator
):
    bo = make_user("bo@example.com")
    after(0, run())
    actions.assign([incident_of().pk], bo, bo.email)
    after(5, run(error="Permission denied"))
    bo.is_active = False
    bo.save()
    after(65, run(error="Table is missing"))
    assert [b"bo@" in request.body for request in http_receiver.requests_to("chat")] == [False, True, False]
    incident = incident_of()
    for path in ("/alerts/", incident.get_absolute_url(), incident.alerts.first().get_absolute_url()):
        assert "bo@example.com (inactive)" in client.get(path).text
