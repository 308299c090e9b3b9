from datetime import timedelta

import pytest

from alerts.incidents.alerts.models import Incident
from alerts.routing.incidents import actions
from tests.support.causes import DOWN, chain
from tests.support.escalation import handle, reasons
from tests.support.factories import run
from tests.support.incidents import Team, incident_of

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
ANA = "ana@example.com"


@pytest.fixture
def team(http_receiver):
    return Team(http_receiver, "load_orders")


def failed(error="Disk full", workflow="load_orders", **fields):
    return run(workflow, error=error, **fields)


def succeeded(workflow="load_orders"):
    return run(workflow, "successful")


def test_a_stuck_job_pages_once_and_chat_gets_a_summary_after_one_hour_and_then_four(team, after):
    sent = []
    for _ in range(13):
        after(25, failed())
        sent.append(len(team.chat_subjects))
    assert sent == [1, 1, 1, *[2] * 10]
    after(30)
    assert [subject.split(":")[0] for subject in team.chat_subjects[1:]] == ["Summary of repeats"] * 2
    assert (team.actions, len(team.hooked()), incident_of().alert_count) == (["trigger"], 13, 13)
    assert set(reasons("skipped")) == {"It has heard of this incident, and the error is the same"}
    after(1, succeeded())
    assert (team.actions, incident_of().state) == (["trigger", "resolve"], "resolved")
    assert len(team.hooked("resolved")) == 13


def test_a_daily_job_is_told_daily_under_one_open_key(team, after):
    for _ in range(3):
        after(24 * 60, failed())
    assert team.actions == ["trigger", "resolve", "trigger", "resolve", "trigger"]
    assert (len(team.pages), team.open_pages, len(team.chat_subjects)) == (3, ["triggered"], 3)
    assert Incident.objects.count() == 1


def test_a_different_error_is_news_at_most_once_an_hour_and_is_then_not_lost(team, after):
    after(0, failed())
    after(5, failed("Permission denied"))
    after(5, failed("Table is missing"))
    after(5, failed("Quota exceeded"))
    assert (len(team.pages), len(team.chat_subjects)) == (2, 2)
    after(51)
    assert (len(team.pages), team.open_pages, len(team.chat_subjects)) == (3, ["triggered"], 3)
    assert "Quota exceeded" in team.events[-1]["payload"]["summary"]
    after(180)
    assert len(team.pages) == 3


def test_a_flapping_job_pages_twice_and_recovers_after_thirty_healthy_minutes(team, after):
    for _ in range(6):
        after(5, failed())
        after(5, succeeded())
    assert (len(team.pages), team.open_pages, incident_of().flapping) == (2, ["triggered"], True)
    after(25)
    assert (team.open_pages, len(team.hooked("resolved"))) == (["triggered"], 1)
    after(5)
    assert (team.open_pages, len(team.hooked("resolved")), incident_of().state) == ([], 6, "resolved")
    after(1, failed())
    assert (len(team.pages), Incident.objects.count()) == (3, 2)


def test_with_summaries_off_every_failure_is_news(team, after):
    handle(summarise_every=timedelta())
    for _ in range(3):
        after(5, failed())
    assert (len(team.pages), team.open_pages, len(team.chat_subjects)) == (3, ["triggered"], 3)


def test_an_acknowledgement_covers_repeats_until_it_runs_out_with_one_reminder(team, after):
    after(0, failed())
    actions.acknowledge([incident_of().pk], ANA)
    for _ in range(7):
        after(60, failed())
    assert (team.open_pages, len(team.chat_subjects), len(team.hooked())) == (["acknowledged"], 1, 8)
    after(60)
    assert (len(team.pages), team.open_pages, incident_of().state) == (2, ["triggered"], "open")
    assert team.chat_subjects[1].startswith("Reopened:")
    after(600)
    assert len(team.chat_subjects) == 2
    after(0, succeeded())
    assert team.open_pages == []


def test_an_acknowledgement_that_runs_out_in_silence_ends_with_the_next_failure(team, after):
    after(0, failed())
    actions.acknowledge([incident_of().pk], ANA, length=timedelta(hours=1))
    after(120)
    assert (team.open_pages, incident_of().state) == (["acknowledged"], "acknowledged")
    after(0, failed())
    assert (team.open_pages, incident_of().state, len(team.chat_subjects)) == (["triggered"], "open", 2)


@pytest.mark.parametrize("second", [{"error": "Permission denied", "status": "aborted"}, {}])
def test_a_different_error_or_a_higher_severity_ends_an_acknowledgement(team, after, second):
    after(0, failed(status="aborted"))
    actions.acknowledge([incident_of().pk], ANA)
    after(5, failed(**second))
    assert (len(team.pages), team.open_pages, incident_of().state) == (2, ["triggered"], "open")


def test_a_further_step_that_breaks_is_news_although_the_headline_stays(team, after):
    def broken(*names):
        return run(steps=[{"name": name, "status": "failed", "error": "KeyError: 'id'"} for name in names])

    after(0, broken("orders", "users"))
    actions.acknowledge([incident_of().pk], ANA)
    summary = incident_of().summary
    after(5, broken("orders", "users"))
    assert team.open_pages == ["acknowledged"]
    after(5, broken("orders", "payments", "users"))
    assert (incident_of().summary, len(team.pages), team.open_pages) == (summary, 2, ["triggered"])


def test_each_reopening_by_hand_has_a_key_of_its_own_that_is_closed_again(team, after):
    after(0, failed())
    for act, left in [(actions.acknowledge, ["acknowledged"]), (actions.resolve, [])] * 2:
        act([incident_of().pk], ANA)
        after(1)
        assert team.open_pages == left
        actions.reopen([incident_of().pk], ANA)
        after(1)
        assert team.open_pages == ["triggered"]
    after(1, succeeded())
    assert team.open_pages == []


def test_a_follower_is_spared_only_where_its_cause_was_heard_of(http_receiver, team, after):
    chain("load_orders", "report")
    team.watch("report")
    finance = Team(http_receiver, "report", name="finance-")
    after(0, failed(DOWN))
    actions.acknowledge([incident_of().pk], ANA)
    after(10, failed("No orders", "report"))
    after(120)
    assert (team.pages, len(team.chat_subjects), len(team.hooked())) == (["load_orders"], 1, 2)
    assert (finance.pages, len(finance.chat_subjects)) == (["report"], 1)
    actions.detach([incident_of("report").pk], ANA)
    after(1)
    assert (team.pages, len(team.chat_subjects)) == (["load_orders", "report"], 2)
    assert finance.pages == ["report"]


def test_a_follower_that_fails_after_its_cause_has_resolved_is_news(team, after):
    chain("load_orders", "report")
    team.watch("report")
    after(0, failed(DOWN), failed("No orders", "report"))
    assert (team.pages, len(team.chat_subjects)) == (["load_orders"], 1)
    after(10, succeeded())
    after(10, failed("No orders", "report"))
    assert (team.pages, team.open_pages, len(team.chat_subjects)) == (
        ["load_orders", "report"],
        ["triggered"],
        3,
    )


def test_five_problems_in_four_hours(team, after):
    followers = [f"mart_{number}" for number in range(30)]
    for name in followers:
        chain("source", name)
    team.watch("stuck", "flapping", "backfill", "source", "lone", *followers)
    for turn in range(24):
        runs = [failed("Disk full", "stuck")]
        runs.append(succeeded("flapping") if turn % 2 else failed("Lock wait timed out", "flapping"))
        runs += [failed("Column price is missing", "backfill") for _ in range(50 * (2 <= turn < 6))]
        runs += [failed(DOWN, "source")] * (turn == 8)
        runs += [failed("No rows upstream", name) for name in followers[turn - 9 :: 3] if 9 <= turn < 12]
        runs += [failed("Bad credentials", "lone")] * (turn == 5)
        after(9.8, *runs)
    assert sorted(team.pages) == ["backfill", "flapping", "flapping", "lone", "source", "stuck"]
    assert len(team.chat_subjects) <= 12
    assert len({alert["id"] for alert in team.hooked()}) == len(team.hooked()) == 268
