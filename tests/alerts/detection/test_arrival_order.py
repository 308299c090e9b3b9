"""Results that are reported after the clock has gone back."""

from datetime import timedelta

import pytest

from alerts.detection import judging
from alerts.facts.catalog.identity import AssetKey
from alerts.facts.events.models import Event
from alerts.facts.events.reports import EVENT_REPORTS
from alerts.facts.events.store import store_events
from alerts.facts.workflows.reports import RUN_REPORTS
from alerts.facts.workflows.store import store_runs
from alerts.incidents.alerts.models import Incident
from alerts.intake.alertmanager.store import ConditionReport, store_conditions
from alerts.system import clock_repair
from alerts.system.clock_repair import ClockWatch
from tests.support.factories import deliver, make_webhook, report, run
from tests.support.silence import ago, alerts, batch, feed
from tests.support.smart import DRIFT

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("back", [timedelta(seconds=30), timedelta(days=1)])
@pytest.mark.parametrize(
    ("last", "then", "topic", "state"),
    [("successful", "failed", "raised", "open"), ("failed", "successful", "resolved", "resolved")],
)
def test_they_come_after_those_before(clock, http_receiver, back, last, then, topic, state):
    make_webhook(http_receiver, pace="immediate", send_recovery=True)
    for status in ("failed", "successful", last):  # over hours, so that history is not set back
        clock.shift(timedelta(hours=2))
        report(run(status=status))
        deliver()
    before = len(http_receiver.requests)
    clock.shift(-back)
    report(run(status=then))
    assert sorted(alerts("state")) == sorted([("resolved",), (state,)])
    ClockWatch().look()
    clock.shift(timedelta(minutes=1))
    deliver()
    assert [request.json["type"] for request in http_receiver.requests[before:]] == [f"alerts.{topic}"]


def store_run(status):
    store_runs(RUN_REPORTS.validate_python([run(status=status)]))


def store_test(status):
    result = {"type": "test_result", "table": "orders", "test": "not_null"}
    store_events(EVENT_REPORTS.validate_python([result | {"status": status.removesuffix("ful")}]))


@pytest.mark.parametrize("is_judged", [False, True])
def test_a_success_counts_though_the_clock_is_put_right_before_it_is_judged(clock, is_judged):
    store_run("failed")
    if is_judged:
        judging.judge_backlog()
    clock.shift(timedelta(hours=-5))
    store_run("successful")
    clock.shift(timedelta(hours=5, seconds=1))
    judging.judge_backlog()
    assert alerts("state") == [("resolved",)]


def test_a_test_result_keeps_its_place_too(clock):
    store_test("failed")
    clock.shift(timedelta(hours=-5))
    store_test("successful")
    assert list(Event.objects.order_by("at").values_list("status", flat=True)) == ["failed", "success"]


def test_a_success_that_arrives_while_times_are_set_back_counts(clock, monkeypatch):
    def arrive():
        clock.shift(timedelta(seconds=1))
        store_run("successful")

    report(run())
    clock.shift(timedelta(hours=-5))
    monkeypatch.setattr(clock_repair, "judge_backlog", arrive)
    ClockWatch().look()
    judging.judge_backlog()
    assert alerts("state") == [("resolved",)]


def test_a_failure_stays_before_a_later_success_that_a_faster_clock_has_dated(clock, monkeypatch):
    monkeypatch.setattr(judging, "FACTS_TOGETHER", 1)
    for status in ("failed", "successful"):
        clock.shift(timedelta(seconds=2))
        store_run(status)
    clock.shift(timedelta(seconds=-1))
    judging.judge_backlog()
    assert alerts("state") == [("resolved",)]


def test_batches_are_still_judged(clock):
    def rows_copied(count):
        feed(batch(source_rows=1000, target_rows=count))

    for _ in range(3):
        clock.shift(timedelta(hours=2))
        rows_copied(1000)
    clock.shift(timedelta(days=-1))
    rows_copied(10)
    assert alerts() == [(DRIFT, "open")]


@pytest.mark.parametrize("is_resumed", [False, True])
def test_a_condition_that_fires_again_is_heard_of(clock, http_receiver, is_resumed):
    def notify(started_at, ended_at=None):
        condition = ConditionReport("disk", started_at, ended_at, "critical", "The disk is full", "", {})
        store_conditions(AssetKey("db", "default", "service"), [condition])
        judging.judge_backlog()

    start = ago()
    notify(start)
    clock.shift(timedelta(hours=2))
    notify(start, end := ago())
    clock.shift(timedelta(days=-1))
    notify(start if is_resumed else end + timedelta(minutes=1))
    assert alerts("state") == [("resolved",), ("open",)]
    assert Incident.objects.filter(state="open").count() == 1
