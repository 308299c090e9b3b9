"""A clock that was ahead for a moment delays nothing until its times come."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.apps import apps
from django.db.models import DateTimeField
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from alerts.common.periodic.built_in import CHECK_TASK
from alerts.common.periodic.models import Turn
from alerts.detection.escalation import advance
from alerts.detection.expectations.configure import save_terms
from alerts.detection.expectations.models import Terms
from alerts.detection.judging import judge_backlog
from alerts.facts.uptime.heartbeat import beat
from alerts.facts.uptime.models import Uptime
from alerts.facts.workflows.models import Run
from alerts.facts.workflows.reports import RunReport
from alerts.facts.workflows.store import store_runs
from alerts.intake.sources.models import PollState
from alerts.intake.sources.polling import lease_due
from alerts.routing.escalation.models import Policy
from alerts.system.clock_repair import HISTORY, OTHERWISE, SCHEDULING, WAITS, ClockWatch, set_times_back
from alerts.system.models import ProcessRole
from alerts.system.pulse import pulse
from alerts.system.status import read_status
from alerts.system.tasks import check_expectations, prune_history
from alerts.system.turns import take_due
from tests.support.escalation import handle
from tests.support.factories import check, deliver, heard, make_webhook, make_workflow, report, run
from tests.support.silence import alerts, batch, feed, look, wait
from tests.support.sources import make_source

pytestmark = pytest.mark.django_db
DAY, MINUTE = timedelta(days=1), timedelta(minutes=1)


@pytest.fixture
def ahead(clock):
    """Within it the clock is ahead. Afterwards a worker has noticed."""
    PeriodicTask.objects.update(date_changed=timezone.now())
    wait(clock, seconds=1)

    @contextmanager
    def excursion(by=DAY):
        clock.shift(by)
        pulse(ProcessRole.WORKER)
        take_due(timezone.now())
        Turn.objects.all().delete()
        beat()
        yield
        clock.shift(timedelta(seconds=15) - by)
        assert "clock_wrong" in problems()
        watch = ClockWatch()
        watch.look()
        watch.look()
        pulse(ProcessRole.WORKER)

    return excursion


def problems():
    return [problem.name for problem in read_status(timezone.now()).problems]


def test_every_stored_time_is_provided_for():
    stated = [
        f"{label}.{name}"
        for fields in (SCHEDULING, HISTORY, WAITS, OTHERWISE)
        for label, names in fields.items()
        for name in names
    ]
    ours = ("alerts.", "deliveries.", "channels.", "templates_app.")
    stored = [
        f"{model._meta.label}.{field.name}"
        for model in apps.get_models()
        if model.__module__.startswith(ours) and not model._meta.proxy
        for field in model._meta.concrete_fields
        if isinstance(field, DateTimeField)
    ]
    listed = sorted(name for name in stated if not name.startswith("django_celery_beat"))
    assert listed == sorted(stored), "List each time once, in alerts/system/clock_repair.py"


def test_checks_go_on(ahead, clock):
    with ahead():
        check()
    assert problems() == []
    clock.shift(31 * MINUTE)
    assert CHECK_TASK in [turn.task.task for turn in take_due(timezone.now())]


def test_retries_and_new_alerts_are_sent_and_a_success_still_resolves(ahead, clock, http_receiver):
    make_webhook(http_receiver, pace="immediate")
    with ahead():
        http_receiver.answer("hook", status=503)
        report(run(run_id="first"))
        deliver()
    http_receiver.answer("hook", status=200)
    deliver()
    clock.shift(MINUTE)
    report(run(run_id="second", error="Another"))
    deliver()
    assert heard(http_receiver) == [["first"], ["first"], ["second"]]
    report(run(status="successful"))
    assert alerts("state") == [("resolved",), ("resolved",)]


def test_an_escalation_keeps_its_pace(ahead, clock, http_receiver):
    make_webhook(http_receiver)
    handle(policy_id=Policy.objects.create(name="On call", remind_every=25 * MINUTE, reminders=2).pk)
    with ahead():
        report(run())
        check()
        advance()
    requests = []
    for minutes in (0, 20, 6):
        clock.shift(minutes * MINUTE)
        advance()
        deliver()
        requests.append(len(heard(http_receiver)))
    assert requests == [1, 1, 2]


def test_missed_runs_and_stalls_are_found_on_time(ahead, clock):
    save_terms({make_workflow("hourly").pk: Terms("30 * * * *")})
    feed(batch("before"), batch("meanwhile"))
    with ahead():
        feed(batch("meanwhile"))
        look()
    wait(clock, minutes=1)
    assert alerts() == []
    wait(clock, minutes=50)
    assert sorted(alerts("title")) == [
        ("before in orders_cdc has stalled",),
        ("hourly did not start",),
        ("meanwhile in orders_cdc has stalled",),
    ]


def test_a_retry_is_awaited_for_the_usual_time_though_only_a_web_host_was_ahead(clock):
    clock.shift(DAY)
    report(run(will_retry=True))
    clock.shift(-DAY)
    ClockWatch().look()
    awaited = Run.objects.get()
    assert awaited.reported_at <= timezone.now()
    assert abs(awaited.retry_due_at - awaited.reported_at - timedelta(hours=2)) < MINUTE


def test_polls_go_on_from_before_the_leap(ahead):
    make_source("dagster", url="http://127.0.0.1:1")
    before = timezone.now()
    with ahead():
        PollState.objects.update(read_until=timezone.now(), due_at=timezone.now() + MINUTE)
    [state] = lease_due(timezone.now())
    assert state.read_until <= before


def test_a_leap_of_a_year_deletes_no_history(ahead):
    report(run(status="successful"))
    report(run(status="successful"))
    with ahead(365 * DAY):
        prune_history()
    assert Run.objects.count() == 2


def test_nor_does_one_that_nobody_notices_over_a_weekend(clock):
    report(run(status="successful"))
    report(run(status="successful"))
    beat()
    clock.shift(365 * DAY)
    beat()
    kept = []
    for days in (2.5, 1):
        clock.shift(days * DAY)
        Uptime.objects.update(until=timezone.now())
        prune_history()
        kept.append(Run.objects.count())
    assert kept == [2, 1]


def test_a_web_host_that_is_ahead_makes_no_run_missing(clock):
    save_terms({make_workflow("hourly").pk: Terms("30 * * * *")})
    beat()
    Uptime.objects.update(until=timezone.now() + DAY)
    check_expectations()
    assert alerts() == []


def test_a_clock_that_is_behind_rewrites_no_history_and_health_says_so(clock):
    for _ in range(3):
        report(run())
        check()
        clock.shift(timedelta(hours=1))
    times = list(Run.objects.values_list("at"))
    clock.shift(-DAY)
    ClockWatch().look()
    assert list(Run.objects.values_list("at")) == times
    assert "clock_wrong" in problems()


def leave_hours_of_history(clock, last):
    for status in ("failed", "successful", last):
        clock.shift(timedelta(hours=2))
        report(run(status=status))
        deliver()


def test_tasks_go_on_after_a_second_jump_back_though_history_is_still_ahead(clock):
    leave_hours_of_history(clock, "successful")
    watch = ClockWatch()
    for _ in range(2):
        take_due(timezone.now())
        clock.shift(-DAY)
        watch.look()
        clock.shift(31 * MINUTE)
        assert CHECK_TASK in [turn.task.task for turn in take_due(timezone.now())]


def test_a_message_is_sent_though_nothing_else_shows_that_its_worker_was_ahead(clock, http_receiver):
    PeriodicTask.objects.update(date_changed=timezone.now())
    make_webhook(http_receiver, pace="immediate")
    store_runs([RunReport(**run())])
    clock.shift(timedelta(hours=3))
    judge_backlog()
    clock.shift(-timedelta(hours=3))
    assert "clock_wrong" in problems()
    ClockWatch().look()
    deliver()
    assert len(http_receiver.requests) == 1


def test_a_worker_that_wakes_from_a_freeze_sets_nothing_back(clock):
    frozen_at = timezone.now()
    clock.shift(10 * MINUTE)
    report(run())
    set_times_back(frozen_at)
    assert Run.objects.get().at > frozen_at + 9 * MINUTE


def test_nothing_is_set_back_while_a_host_is_still_ahead(clock):
    watch = ClockWatch()
    for _ in range(3):
        clock.shift(DAY)
        pulse(ProcessRole.WORKER)
        check()
        clock.shift(timedelta(seconds=15) - DAY)
        watch.look()
        assert read_status(timezone.now()).last_check > timezone.now()
        assert "clock_wrong" in problems()
