"""Reports that look like repeats, history or recovered failures, and are news."""

from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from alerts.detection.judging import judge_backlog
from alerts.facts.events.models import Event
from alerts.facts.workflows.facts import revise
from alerts.facts.workflows.models import Run, WorkflowStatus
from alerts.facts.workflows.reports import RUN_REPORTS
from alerts.facts.workflows.store import store_runs
from alerts.incidents.alerts.models import Alert
from alerts.insight.trends.figures import Period
from alerts.insight.trends.reading import current_trends
from alerts.system.retention.pruning import prune
from tests.support.factories import check, heard, make_webhook, report, report_events, run
from tests.support.silence import ago, alerts, be_down, wait
from tests.support.transactions import undone

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def attempts():
    return list(Run.objects.order_by("attempt").values_list("status", flat=True))


def wrapped(clock, status, error=""):
    """What `tocsin run --run-id X` sends."""
    clock.shift(timedelta(seconds=1))
    start = run(run_id="X", status="running", started_at=timezone.now())
    report(start)
    clock.shift(timedelta(seconds=1))
    end = start | {"status": status, "ended_at": timezone.now(), "error": error}
    report(end)
    return [start, end]


def test_a_run_id_that_fails_succeeds_and_fails_again_is_told_twice_and_repeats_add_nothing(clock):
    sent = [*wrapped(clock, "failed", "one"), *wrapped(clock, "successful"), *wrapped(clock, "failed", "two")]
    report(*sent)
    for each in reversed(sent):
        report(each)
    assert attempts() == ["failed", "successful", "failed"]
    assert alerts("summary", "state") == [("one", "resolved"), ("two", "open")]
    assert WorkflowStatus.objects.get().status == "failed"
    wrapped(clock, "successful")
    assert alerts("state") == [("resolved",)] * 2


@pytest.mark.parametrize("timed", [True, False])
def test_a_later_ending_needs_no_start_and_with_a_new_error_no_time(timed):
    endings = [("failed", "one", 30), ("successful", "", 20), ("failed", "two", 10)]
    sent = [
        run(run_id="X", status=status, error=error, ended_at=ago(minutes=minutes) if timed else None)
        for status, error, minutes in endings
    ]
    for each in sent * 2:
        report(each)
    assert alerts("summary", "state") == [("one", "resolved"), ("two", "open")]


@pytest.mark.parametrize("first", [[], ["successful"]])
def test_an_id_without_times_goes_on_failing_and_recovering_with_one_error(clock, first):
    for status in [*first, *["failed", "successful"] * 3]:
        clock.shift(timedelta(hours=1))
        for _ in range(2):
            report(run(run_id="X", status=status, error="same" if status == "failed" else "", ended_at=None))
            clock.shift(timedelta(seconds=5))
        assert Alert.objects.unresolved().count() == (status == "failed")
    assert Alert.objects.count() == 3


def test_an_end_without_times_belongs_to_the_attempt_that_has_started_since(clock):
    wrapped(clock, "failed")
    report(run(run_id="X", status="running", started_at=timezone.now()))
    report(run(run_id="X", status="successful"))
    assert attempts() == ["failed", "successful"]


@given(st.lists(st.sampled_from(["failed", "successful"]), min_size=1, max_size=4), st.data())
def test_each_failure_under_one_id_is_one_alert_in_any_order_and_however_often_repeated(statuses, data):
    sent = [
        run(
            run_id="X",
            status=status,
            error=str(n),
            started_at=ago(hours=20 - 2 * n),
            ended_at=ago(hours=19 - 2 * n),
        )
        for n, status in enumerate(statuses)
    ]
    shuffled = data.draw(st.permutations(sent * 2))
    cut = data.draw(st.integers(0, len(shuffled)))
    with undone():
        report(*shuffled[:cut])
        report(*shuffled[cut:])
        told = sorted(alerts("summary"))
    assert told == [(str(n),) for n, status in enumerate(statuses) if status == "failed"]


def test_an_id_that_is_used_for_longer_than_history_is_kept_still_alerts(clock):
    wrapped(clock, "failed")
    wrapped(clock, "successful")
    clock.shift(timedelta(days=100))
    prune(timezone.now())
    assert attempts() == ["successful"]
    wrapped(clock, "failed", "again")
    assert alerts("summary", "state") == [("again", "open")]


@pytest.mark.parametrize("zero", [0, "0", "0001-01-01T00:00:00Z", "1970-01-01T01:00:00+01:00"])
def test_a_time_of_zero_is_no_time(zero):
    report(run(started_at=zero, ended_at=zero))
    assert alerts() == [("run_failed", "open")]
    assert Run.objects.get().started_at is None


@pytest.mark.parametrize("run_id", ["X", "another"])
def test_a_failure_from_a_slow_clock_is_not_resolved_by_the_success_before_it(clock, run_id):
    wrapped(clock, "successful")
    clock.shift(timedelta(seconds=10))
    report(run(run_id=run_id, started_at=ago(seconds=185), ended_at=ago(seconds=180)))
    assert alerts() == [("run_failed", "open")]
    assert WorkflowStatus.objects.get().status == "failed"
    wrapped(clock, "successful")
    assert alerts() == [("run_failed", "resolved")]


def test_a_failed_check_from_a_slow_clock_follows_the_pass_before_it(clock):
    result = {"type": "test_result", "test": "fresh", "table": "orders"}
    report_events(result | {"status": "success"})
    clock.shift(timedelta(seconds=10))
    report_events(result | {"status": "failed", "at": ago(minutes=3)})
    assert Event.objects.latest("at").status == "failed"


def test_a_lineage_run_that_was_put_right_and_fails_again_is_told_again():
    for status, minutes in (("failed", 30), ("successful", 20), ("failed", 10), ("failed", 10)):
        reports = RUN_REPORTS.validate_python([run(run_id="X", status=status, ended_at=ago(minutes=minutes))])
        store_runs(reports, revise)
        judge_backlog()
    assert alerts("state") == [("resolved",), ("open",)]


def test_the_runs_of_one_request_share_a_clock():
    report(run(status="successful", ended_at=ago(minutes=1)), run(ended_at=ago(minutes=3)))
    assert alerts() == [("run_failed", "resolved")]


def test_a_failure_whose_retry_does_not_come_in_two_hours_is_told_once(http_receiver, clock):
    make_webhook(http_receiver)
    lost = run(run_id="lost", will_retry=True)
    report(lost, run(run_id="retried", will_retry=True), run(will_retry=True, ended_at=ago(days=2)))
    wait(clock, minutes=119)
    report(run(run_id="retried", status="running", attempt=2))
    assert alerts() == []
    for _ in range(2):
        wait(clock, hours=2)
        check()
        report(lost)
    assert heard(http_receiver) == [["lost"]]


def test_a_retry_has_time_to_be_reported_after_an_outage(clock):
    report(run(will_retry=True))
    be_down(clock, hours=30)
    judge_backlog()
    assert alerts() == []
    wait(clock, minutes=16)
    judge_backlog()
    assert Alert.objects.get().late_at


@pytest.mark.parametrize("together", [True, False])
def test_time_to_recover_is_that_of_the_runs_and_not_of_their_reports(together):
    history = [
        run(ended_at=ago(hours=5)),
        run(status="successful", ended_at=ago(hours=3)),
        run(status="successful", ended_at=ago(hours=1)),
    ]
    for reports in [history] if together else [history[:1], history[1:]]:
        report(*reports)
    assert current_trends(Period(timezone.now(), 7)).whole.to_recover == timedelta(hours=2)
