from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from alerts.detection.expectations.configure import save_terms
from alerts.detection.expectations.models import Expectation, Terms
from alerts.facts.catalog.models import Asset
from alerts.intake.sources.models import PollState, Source
from tests.support.factories import check, make_webhook, make_workflow, report, run
from tests.support.silence import ago, alerts, be_down, look, wait

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
HOUR, MINUTE = timedelta(hours=1), timedelta(minutes=1)


def expect(schedule="", workflow="load_orders", **terms):
    save_terms({make_workflow(workflow).pk: Terms(schedule, **terms)})


def succeed(took=10 * MINUTE, **fields):
    report(run(status="successful", started_at=ago() - took, **fields))


def test_a_job_that_does_not_start_and_one_that_hangs_alert_once_on_time_as_clocks_go_back(
    clock, http_receiver
):
    clock.move_to(datetime(2027, 10, 29, 23, 59, tzinfo=UTC))
    make_webhook(http_receiver, workflows=["absent", "hangs"])
    for name in ("absent", "hangs", "punctual"):
        expect("0 2 * * *", name, timezone="Europe/Rome", longest=2 * HOUR)
    wait(clock, minutes=1)
    report(*(run(name, "successful") for name in ("absent", "hangs", "punctual")))
    wait(clock, hours=24)  # 02:00 in Rome, for the first of two times
    report(run("hangs", "running"), run("punctual", "successful"))
    seen = []
    for minutes in (14, 2, 103, 2, 1378):  # up to 01:59 on the next day, which is 25 hours on
        wait(clock, minutes=minutes)
        seen.append(len(alerts()))
    assert seen == [0, 1, 1, 2, 2]
    assert alerts("title", "summary")[0] == (
        "absent did not start",
        "A run was due at Sun 31 Oct 02:00 CEST, and none had started 15m later.",
    )
    wait(clock, minutes=2)
    report(run("hangs", "running"), run("punctual", "successful"))
    wait(clock, minutes=30)
    assert alerts("title")[1:] == [("hangs is running too long",)]


def test_a_missed_run_reaches_the_workflows_channel(clock, http_receiver):
    make_webhook(http_receiver)
    expect("every 1h")
    wait(clock, minutes=76)
    check()
    [request] = http_receiver.requests_to("hook")
    assert [alert["kind"] for alert in request.json["data"]["alerts"]] == ["run_missed"]


def test_an_absence_is_one_alert_until_a_run_starts_and_only_a_good_run_resolves_it(clock):
    expect("*/5 * * * *", grace=MINUTE)
    for _ in range(3):
        wait(clock, minutes=10)
    report(run(status="pending"))
    wait(clock, minutes=10)
    report(run(status="failed"))
    assert alerts() == [("run_missed", "open"), ("run_failed", "open")]
    succeed(took=MINUTE)
    wait(clock, minutes=10)
    assert alerts() == [("run_missed", "resolved"), ("run_failed", "resolved"), ("run_missed", "open")]


def test_a_late_report_of_a_punctual_run_resolves_the_alert(clock):
    expect("0 13 * * *")
    wait(clock, minutes=90)
    report(run(status="successful", started_at=ago(minutes=30), ended_at=ago(minutes=29)))
    assert alerts() == [("run_missed", "resolved")]


def test_a_schedule_set_today_does_not_accuse_yesterday(clock):
    report(run(status="successful", ended_at=ago(days=3)), run(status="running", started_at=ago(hours=20)))
    clock.shift(MINUTE)
    expect("0 2 * * *", longest=HOUR)
    wait(clock, hours=14, minutes=13)
    assert alerts() == []
    wait(clock, minutes=2)
    assert alerts() == [("run_missed", "open")]


def test_a_paused_workflow_expects_nothing_and_resumes_afresh(clock):
    expect("@hourly", shortest=HOUR)
    wait(clock, hours=2)
    expect("@hourly", shortest=HOUR, paused=True)
    succeed()
    wait(clock, hours=5, minutes=30)
    expect("@hourly", shortest=HOUR)
    wait(clock, minutes=40)
    assert alerts() == [("run_missed", "resolved")]


@pytest.mark.parametrize(("up", "down", "late"), [(59, 2, "16m"), (70, 1, "26m"), (30, 600, "9h 45m")])
def test_a_run_missed_around_an_outage_is_told_after_a_new_grace_with_the_doubt(clock, up, down, late):
    expect("0 13 * * *")
    expect("0 13 * * *", "reports_late")
    wait(clock, minutes=up)
    be_down(clock, minutes=down)
    back = f"{ago():%a %d %b %H:%M} UTC"
    wait(clock, minutes=14)
    report(run("reports_late", "running"))
    assert alerts() == []
    wait(clock, minutes=2)
    [(summary,)] = alerts("summary")
    assert f"13:00 UTC, and none had started {late}" in summary
    assert summary.endswith(f"Tocsin was down until {back}, so a report may have been lost.")


def test_nightly_restarts_do_not_put_off_a_long_grace_for_ever(clock):
    expect("@weekly", grace=48 * HOUR)
    for _ in range(8):
        be_down(clock, minutes=1)
        wait(clock, hours=24)
    assert alerts() == [("run_missed", "open")]


def test_a_run_missed_while_the_workers_were_down_for_days_is_still_sent(clock, http_receiver):
    make_webhook(http_receiver)
    expect("every 1h")
    wait(clock, days=2)
    check()
    assert len(http_receiver.requests) == 1


def test_the_end_of_an_earlier_run_does_not_resolve_a_missed_one(clock):
    expect("@hourly")
    report(run(status="running", run_id="slow", started_at=ago()))
    wait(clock, minutes=80)
    report(run(status="successful", run_id="slow"))
    wait(clock, hours=5)
    assert alerts() == [("run_missed", "open")]


def test_an_outage_that_outlasts_the_next_run_too_asks_only_for_the_one_after_it(clock):
    expect("0 * * * *")
    expect("every 1h", "other")
    be_down(clock, hours=3, minutes=5)
    wait(clock, minutes=50)
    assert alerts() == []
    assert {e.excuse for e in Expectation.objects.all()} == {
        "The run due at Mon 04 Jan 13:00 UTC was not checked: Tocsin was down."
    }
    wait(clock, minutes=30)
    assert alerts() == [("run_missed", "open")] * 2


def test_a_schedule_applied_before_tocsin_was_first_started_accuses_nobody(clock):
    expect("@daily")
    clock.shift(timedelta(days=2))
    look()
    assert alerts() == []


def test_an_outage_before_a_run_is_due_excuses_nothing(clock):
    expect("0 14 * * *")
    be_down(clock, hours=1)
    wait(clock, minutes=76)
    assert alerts() == [("run_missed", "open")]


@pytest.fixture
def polled(clock):
    """Sets how polling of the source of an hourly workflow stands."""
    source = Source.objects.create(name="airflow", type="airflow")
    save_terms({make_workflow("load_orders", "airflow").pk: Terms("@hourly")})
    start = {"watched_since": ago(), "due_at": ago()}
    PollState.objects.update_or_create(source=source, defaults=start)
    return PollState.objects.update


def test_a_polled_workflow_is_judged_only_as_far_as_its_source_has_been_read(clock, polled):
    polled(failures=1)
    wait(clock, minutes=80)
    assert alerts() == []
    polled(failures=0, read_until=ago())
    wait(clock, seconds=10)
    assert alerts() == [("run_missed", "open")]


def test_an_outage_leaves_no_doubt_about_a_polled_workflow(clock, polled):
    be_down(clock, hours=3)
    polled(read_until=ago())
    wait(clock, seconds=10)
    assert alerts("summary") == [("A run was due at Mon 04 Jan 13:00 UTC, and none had started 15m later.",)]


def test_the_workflows_of_an_unreachable_source_are_not_accused_when_it_returns(clock, polled):
    polled(failures=3)
    wait(clock, minutes=200)
    polled(failures=0, read_until=ago())
    wait(clock, seconds=10)
    assert alerts() == []
    assert 'the source "airflow" could not be reached' in Expectation.objects.get().excuse
    clock.shift(HOUR)
    polled(read_until=ago())
    wait(clock, seconds=10)
    assert alerts() == [("run_missed", "open")]


def test_a_hang_across_an_outage_waits_for_late_reports_and_is_still_told(clock):
    expect(longest=HOUR)
    report(run(status="running"))
    be_down(clock, hours=2)
    assert alerts() == []
    wait(clock, minutes=16)
    assert alerts() == [("run_overlong", "open")]


def test_an_overlong_run_is_told_while_it_runs_and_resolved_by_its_success(clock):
    expect(longest=HOUR)
    report(run(status="running", run_id="slow", started_at=ago()))
    wait(clock, minutes=61)
    assert alerts("kind", "run__run_id") == [("run_overlong", "slow")]
    report(run(status="successful", run_id="slow"))
    wait(clock, minutes=1)
    assert alerts() == [("run_overlong", "resolved")]


def test_a_late_report_that_a_run_ended_within_its_limit_resolves_its_alert(clock):
    expect(longest=HOUR)
    report(run(status="running", run_id="a", started_at=ago()))
    wait(clock, minutes=61)
    report(run(status="successful", run_id="a", ended_at=ago(minutes=30)))
    assert alerts() == [("run_overlong", "resolved")]


def test_an_attempt_that_was_retried_is_not_hanging(clock):
    expect(longest=HOUR)
    report(run(status="running", run_id="a"), run(status="successful", run_id="a", attempt=2))
    wait(clock, hours=2)
    assert alerts() == []


def test_a_run_heard_of_only_at_its_end_is_still_held_to_the_limit():
    expect(longest=HOUR)
    succeed(took=90 * MINUTE, run_id="a")
    assert alerts("summary", "state") == [("Run a took 1h 30m, over its limit of 1h.", "open")]


def test_a_run_that_took_too_long_stays_open_until_a_good_run(clock):
    expect(longest=HOUR)
    for minutes, states in ((70, ["open"]), (70, ["open"] * 2), (50, ["resolved"] * 2)):
        wait(clock, hours=2)
        succeed(took=minutes * MINUTE)
        assert [state for _, state in alerts()] == states


def test_only_a_success_can_be_too_short_and_only_a_good_run_resolves_it():
    expect(shortest=5 * MINUTE)
    report(run(status="skipped", started_at=ago()), run(status="successful"))
    report(run(status="successful", started_at=ago(days=2), ended_at=ago(days=2)))
    assert alerts() == []
    succeed(took=MINUTE, run_id="a")
    succeed(took=MINUTE, run_id="a")
    succeed(took=MINUTE)
    assert alerts() == [("run_too_short", "open")] * 2
    succeed()
    assert alerts() == [("run_too_short", "resolved")] * 2


def test_expectations_set_for_a_name_cover_each_source_that_reports_it(clock):
    save_terms({Asset.objects.create(name="daily", any_source=True).pk: Terms("every 1h")})
    report(run("daily", "successful", source="eu"), run("daily", "successful", source="us"))
    wait(clock, hours=2)
    assert sorted(alerts("asset__source")) == [("eu",), ("us",)]


def test_any_number_of_workflows_costs_the_same_queries(clock):
    def queries(count):
        names = [f"w{count}-{n}" for n in range(count)]
        report(*(run(name, "running") for name in names))
        ids = Asset.objects.filter(name__among=names).values_list("id", flat=True)
        save_terms(dict.fromkeys(ids, Terms("@hourly", longest=HOUR)))
        look()
        with CaptureQueriesContext(connection) as captured:
            wait(clock, hours=2)
        return len(captured)

    assert queries(2) == queries(100)
    assert len(alerts()) == 204
