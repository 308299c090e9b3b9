"""This was expected."""

import random
from datetime import timedelta

import pytest

from alerts.detection.smart.models import Pattern
from alerts.incidents.alerts.models import Activity, Alert, Incident
from tests.support.factories import Api, deliver, make_webhook, report, report_events, run
from tests.support.rules import alerts, deliver_after_the_window, make_hook, make_rule, result
from tests.support.silence import ago, batch, feed, wait
from tests.support.smart import DRIFTED
from tests.support.tables import TUESDAY, days_before, learn, load

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _tuesday(clock):
    clock.move_to(TUESDAY)


@pytest.fixture
def api():
    return Api()


def accept(api, alert=None, **body):
    answer = api.post(f"alerts/{(alert or Alert.objects.latest('id')).pk}/expected", body)
    assert (answer.status_code, answer.json()["state"]) == (200, "resolved")
    return answer.json()


def timeline():
    return list(Activity.objects.exclude(by="").order_by("id").values_list("action", "by", "detail", "note"))


@pytest.mark.parametrize(("accepted", "raised"), [(True, 1), (False, 2)])
def test_a_short_load_that_was_expected_is_no_alert_next_week(clock, api, accepted, raised):
    chance = random.Random(1)

    def rows_at(at):
        return round((2_000 if at.weekday() >= 5 else 10_000) * chance.gauss(1, 0.03))

    report_events(*(load(at=at, rows_written=rows_at(at)) for at in days_before()))
    report_events(load(rows_written=4_100))
    if accepted:
        accept(api)
    for day in range(1, 8):
        clock.shift(timedelta(days=1))
        report_events(load(rows_written=4_100 if day == 7 else rows_at(ago())))
    assert len(alerts("summary", "occurred_at")) == raised


def test_it_is_said_once_in_their_name_and_a_worse_load_still_alerts(clock, api, http_receiver):
    make_hook(http_receiver, send_recovery=True)
    make_rule(sources=["table"], triggers=[{"table_monitors": []}])
    learn()
    report_events(load(rows_written=4_100))
    deliver()
    first = accept(api, note="A sale ended")
    deliver_after_the_window(clock)
    assert accept(api, note="Again") == first
    deliver_after_the_window(clock)
    assert timeline() == [("resolved", "token admin", f"Alert {first['id']} was expected", "A sale ended")]
    assert Incident.objects.get().resolved_by == "token admin"
    assert len(http_receiver.requests) == 2
    clock.shift(timedelta(days=1))
    report_events(load(rows_written=90))
    assert alerts("state") == ["resolved", "open"]


def test_a_later_alert_and_the_failures_below_stay_open(clock, api):
    make_rule(sources=["test_case"], destinations=[{"internal": "owners"}])
    learn()
    report_events(load(rows_written=4_100))
    clock.shift(timedelta(days=1))
    report_events(load(rows_written=0))
    report_events(result())
    short, empty, _ = Alert.objects.order_by("id")
    accept(api, short)
    assert alerts("state") == ["resolved", "open", "open"]
    accept(api, empty)
    assert alerts("state") == ["resolved", "resolved", "open"]
    assert [action for action, *_ in timeline()] == ["commented", "resolved"]


def test_a_late_load_that_was_expected_is_not_raised_again(clock, api):
    learn()
    wait(clock, hours=1)
    wait(clock, hours=12)
    assert accept(api)["kind"] == "table_stale"
    wait(clock, hours=1)
    assert alerts("state") == ["resolved"]


@pytest.mark.parametrize("odd", [{"rows": 100}, {"latency_ms": 9_000}])
@pytest.mark.parametrize(("accepted", "raised"), [(True, 1), (False, 2)])
def test_a_detector_learns_the_swing(clock, api, odd, accepted, raised):
    def flow(minutes):
        clock.shift(timedelta(minutes=minutes))
        feed(*(batch(at=ago(minutes=n), latency_ms=850, rows=1000 + n % 7) for n in range(1, minutes)))
        feed(batch(**{"latency_ms": 850, **odd}))

    flow(90)
    if accepted:
        accept(api)
        assert Pattern.objects.get().status == "HEALTHY"
    flow(60)
    assert Alert.objects.count() == raised


@pytest.mark.parametrize(("accepted", "raised"), [(True, 1), (False, 2)])
def test_a_silence_that_was_expected_may_come_again_a_week_later(clock, api, accepted, raised):
    def flow_then_rest():
        feed(*(batch(at=ago(seconds=30 * n)) for n in range(60)))
        wait(clock, minutes=30)

    flow_then_rest()
    if accepted:
        accept(api)
    wait(clock, hours=3)
    assert Pattern.objects.get().status == ("HEALTHY" if accepted else "CRITICAL")
    feed(batch())
    clock.move_to(TUESDAY + timedelta(weeks=1))
    flow_then_rest()
    wait(clock, hours=2)
    assert alerts("kind") == ["DATA_FLOW_STALL_DETECTED"] * raised


def test_a_fixed_limit_stays_and_alerts_at_its_next_breach(clock, api, http_receiver):
    make_webhook(http_receiver, workflows=["orders_cdc"])
    feed(batch(**DRIFTED))
    accept(api)
    for counts, states in ((DRIFTED, []), (dict.fromkeys(DRIFTED, 100), []), (DRIFTED, ["open"])):
        clock.shift(timedelta(hours=1))
        feed(batch(**counts))
        assert alerts("state") == ["resolved", *states]


def test_other_kinds_are_refused(api):
    report(run())
    answer = api.post(f"alerts/{Alert.objects.get().pk}/expected", {})
    assert (answer.status_code, alerts("state")) == (409, ["open"])
    assert "nothing to teach" in answer.text
    assert api.post("alerts/999999/expected", {}).status_code == 404
