from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.incidents.alerts.models import Alert, Mute
from alerts.routing.raising import acknowledge
from deliveries.models import Envelope
from tests.support.factories import (
    check,
    deliver,
    heard,
    log_rows,
    make_channel,
    make_webhook,
    report,
    run,
    subscribe,
)
from tests.support.receivers import Answer

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def ack(run_id):
    return acknowledge([Alert.objects.get(run__run_id=run_id).pk], by="ana@example.com", note="on it")


def states():
    return list(Alert.objects.order_by("id").values_list("state", flat=True))


def later(clock, **length):
    clock.shift(timedelta(**length))
    deliver()


@pytest.fixture
def pager(http_receiver):
    url = http_receiver.url("pager")
    subscribe(
        "load_orders", make_channel("pager", "pagerduty", pace="immediate", routing_key="k" * 32, url=url)
    )
    http_receiver.answer("pager", status=202, body={"status": "success"})
    return lambda: [request.json["event_action"] for request in http_receiver.requests_to("pager")]


def test_the_next_success_resolves_earlier_failures_of_that_workflow_only():
    report(run(), run(), run("other"), run(status="skipped"))
    assert states() == ["open"] * 3
    report(run(status="successful"), run())
    assert states() == ["resolved", "resolved", "open", "open"]


def test_a_late_report_of_an_earlier_success_resolves_nothing():
    report(run())
    report(run(status="successful", ended_at=timezone.now() - timedelta(hours=1)))
    assert states() == ["open"]


def test_a_successful_retry_resolves_its_failure_even_if_reported_first():
    report(run(run_id="r", attempt=2, status="successful"))
    report(run(run_id="r", attempt=1))
    assert states() == ["resolved"]


def test_a_later_report_completes_the_alert_without_raising_another():
    report(run(run_id="r", status="running_error"))
    report(run(run_id="r", error="Traceback (most recent call last):\n  ...\nKeyError: 'id'"))
    assert list(Alert.objects.values_list("title", "summary")) == [("load_orders failed", "KeyError: 'id'")]


def test_a_failure_that_recovered_before_its_check_is_sent_once_as_recovered(http_receiver):
    make_webhook(http_receiver, send_recovery=True)
    report(run(), run(status="successful"))
    check()
    check()
    [request] = http_receiver.requests
    assert (request.json["type"], request.json["data"]["alerts"][0]["state"]) == ("alerts.raised", "resolved")


def test_recovery_goes_only_where_the_failure_went_and_the_option_is_on(http_receiver):
    make_webhook(http_receiver, "wants", send_recovery=True)
    make_webhook(http_receiver, "does-not")
    report(run())
    check()
    make_webhook(http_receiver, "newcomer", send_recovery=True)
    report(run(status="successful"))
    check()
    assert [(r.path, r.json["type"]) for r in http_receiver.requests[2:]] == [("/wants", "alerts.resolved")]


def test_pagerduty_follows_the_alert_under_one_key(pager, http_receiver, clock):
    report(run(run_id="r"))
    deliver()
    ack("r")
    later(clock, seconds=2)
    report(run(status="successful"))
    later(clock, seconds=2)
    assert pager() == ["trigger", "acknowledge", "resolve"]
    assert len({request.json["dedup_key"] for request in http_receiver.requests}) == 1


def test_pagerduty_is_resolved_only_after_a_delayed_trigger_got_through(pager, http_receiver, clock):
    http_receiver.answer("pager", Answer(500), Answer(202, {"status": "success"}))
    report(run())
    deliver()
    report(run(status="successful"))
    for _ in range(2):
        later(clock, seconds=10)
    assert pager() == ["trigger", "trigger", "resolve"]


def test_an_alert_acknowledged_before_the_check_is_not_sent_and_the_log_says_why(http_receiver):
    make_webhook(http_receiver)
    report(run(run_id="seen"), run(run_id="new"))
    ack("seen")
    check()
    assert heard(http_receiver) == [["new"]]
    assert log_rows("status", "reason")[0] == (
        "cancelled",
        "Acknowledged by ana@example.com before the check",
    )


def test_acknowledging_thins_a_retry_and_cancels_it_once_empty(http_receiver, clock):
    make_webhook(http_receiver)
    http_receiver.answer("hook", status=500)
    report(run(run_id="1"), run(run_id="2"))
    check()
    ack("1")
    later(clock, seconds=10)
    ack("2")
    assert Envelope.objects.get().state == "cancelled"
    clock.shift(timedelta(minutes=10))
    check()
    assert heard(http_receiver) == [["1", "2"], ["2"]]
    assert http_receiver.requests[1].json["data"]["subject"] == "Job Failure Alert - 1 Failed Job"


def test_acknowledging_a_resolved_alert_leaves_it_resolved_and_twice_changes_nothing():
    report(run(run_id="r"), run(status="successful"))
    assert len(ack("r")) == 1
    assert ack("r") == []
    assert states() == ["resolved"]


def mute(**fields):
    fields = {"assets": ["load_*"], "end": timezone.now() + timedelta(hours=30), **fields}
    return Mute.objects.create(name="move", reason="Warehouse move", **fields)


def test_a_mute_sends_what_is_still_open_at_its_end(http_receiver, clock):
    make_webhook(http_receiver, workflows=["load_orders", "load_users", "payroll"])
    mute()
    report(run(run_id="open"), run("load_users"), run("payroll", run_id="unmuted"))
    check()
    report(run("load_users", "successful"))
    later(clock, hours=29)
    assert heard(http_receiver) == [["unmuted"]]
    later(clock, hours=1)
    assert heard(http_receiver) == [["unmuted"], ["open"]]
    assert ("cancelled", 'Resolved during the mute "move"') in log_rows("status", "reason")


def test_a_failure_that_came_and_went_in_a_mute_between_two_checks_is_not_sent(http_receiver, clock):
    make_webhook(http_receiver)
    mute(end=timezone.now() + timedelta(minutes=10))
    report(run(), run(status="successful"))
    clock.shift(timedelta(minutes=30))
    check()
    assert log_rows("status") == [("cancelled",)]


def test_a_failure_that_was_over_before_a_mute_began_is_sent_after_it(http_receiver, clock):
    make_webhook(http_receiver)
    report(run(run_id="earlier"), run(status="successful"))
    clock.shift(timedelta(minutes=10))
    mute()
    check()
    assert heard(http_receiver) == []
    later(clock, hours=30)
    assert heard(http_receiver) == [["earlier"]]


@pytest.mark.parametrize("trait", ["owners", "tags"])
def test_a_mute_covers_owners_and_tags_and_deleting_it_releases_what_it_held(http_receiver, trait):
    asset = subscribe("payroll", make_webhook(http_receiver))
    setattr(asset, trait, ["Finance"])
    asset.save()
    muting = mute(assets=[], **{trait: ["finance"]})
    report(run("payroll"))
    check()
    muting.delete()
    deliver()
    assert log_rows("status") == [("held",), ("sent",)]


def test_a_repeating_mute_holds_only_inside_its_window(http_receiver, clock):
    make_webhook(http_receiver)
    now = timezone.now()
    mute(repeat_start=(now + timedelta(hours=1)).time(), repeat_end=(now + timedelta(hours=3)).time())
    for _ in range(2):
        report(run())
        check()
        later(clock, hours=2)
    assert log_rows("status") == [("sent",), ("held",), ("sent",)]
