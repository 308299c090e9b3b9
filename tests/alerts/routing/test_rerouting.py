"""What had to wait goes to those who are set to hear of it by then."""

from datetime import UTC, datetime, time, timedelta

import pytest
from django.utils import timezone

from alerts.incidents.alerts.models import Alert, Mute
from alerts.routing.escalation.configure import HandlingSettings, save_settings
from alerts.routing.rerouting import REMOVED
from alerts.routing.rules.editing import save_rule
from alerts.routing.rules.models import Rule
from alerts.routing.workflows.subscriptions import save_choices
from deliveries.models import QuietHours
from deliveries.outbox import channel_changed
from tests.support.factories import (
    check,
    deliver,
    heard,
    log_rows,
    make_channel,
    make_user,
    make_webhook,
    make_workflow,
    report,
    run,
    subscribe,
)

pytestmark = pytest.mark.django_db

FRIDAY_NIGHT = datetime(2027, 1, 8, 23, tzinfo=UTC)
MONDAY = datetime(2027, 1, 11, 8, tzinfo=UTC)


@pytest.fixture(autouse=True)
def friday_night(clock):
    clock.move_to(FRIDAY_NIGHT)


def weekend(**scope):
    return QuietHours.objects.create(
        name="weekend", days=["fri"], start=time(18), end=time(8), end_day="mon", **scope
    )


def pick(*channels, recipients=()):
    save_choices({make_workflow("load_orders").pk: {channel.pk: recipients for channel in channels}})


def hooks(receiver, **fields):
    return [make_webhook(receiver, name, workflows=(), **fields) for name in ("old", "new")]


def monday(clock):
    clock.move_to(MONDAY)
    deliver()
    check()


def mailed(smtp_receiver):
    return [address for mail in smtp_receiver.messages for address in mail.recipients]


@pytest.mark.parametrize("hold", ["quiet hours", "mute", "digest"])
def test_the_recipient_picked_instead_gets_what_was_held(smtp_receiver, clock, hold):
    mail = make_channel("mail", "email", pace="digest" if hold == "digest" else "check")
    ana, ben = (make_user(f"{name}@example.com").email for name in ("ana", "ben"))
    if hold == "quiet hours":
        weekend(everyone=True)
    elif hold == "mute":
        Mute.objects.create(name="Works", assets=["*"], end=MONDAY)
    subscribe("load_orders", mail, ana)
    report(run())
    check()
    pick(mail, recipients=[ben])
    monday(clock)
    assert mailed(smtp_receiver) == [ben]
    rows = log_rows("recipient", "status", "reason")
    assert (ana, "cancelled", REMOVED) in rows
    assert [who for who, _, reason in rows if "in place of" in reason] == [ben]


def test_the_channel_that_a_rule_names_instead_gets_it_days_later(http_receiver, clock):
    weekend(everyone=True)
    hooks(http_receiver)
    rule = Rule(name="All", sources=["pipeline"], destinations=[{"channel": "old"}])
    save_rule(rule)
    report(run(run_id="r"))
    check()
    clock.shift(timedelta(hours=40))
    rule.destinations = [{"channel": "new"}]
    save_rule(rule)
    monday(clock)
    assert (heard(http_receiver, "old"), heard(http_receiver, "new")) == ([], [["r"]])


def test_a_person_whom_a_rule_reaches_another_way_hears_once(smtp_receiver, clock):
    weekend(everyone=True)
    make_channel("mail", "email")
    rule = Rule(name="All", sources=["pipeline"], destinations=[{"emails": ["ana@example.com"]}])
    save_rule(rule)
    report(run())
    check()
    rule.destinations = [{"channel": "mail", "recipients": ["ana@example.com"]}]
    save_rule(rule)
    monday(clock)
    assert mailed(smtp_receiver) == ["ana@example.com"]


@pytest.mark.django_db(transaction=True)
def test_a_replacement_that_is_awake_hears_at_once_though_picked_in_a_later_save(http_receiver, clock):
    old, new = hooks(http_receiver)
    weekend().channels.add(old)
    pick(old)
    report(run(run_id="r"))
    check()
    clock.shift(timedelta(hours=30))
    for channels in ([], [new]):
        pick(*channels)
        deliver()
    assert heard(http_receiver, "new") == [["r"]]
    monday(clock)
    assert (heard(http_receiver, "old"), heard(http_receiver, "new")) == ([], [["r"]])


@pytest.mark.django_db(transaction=True)
def test_a_change_that_is_undone_loses_nothing(http_receiver, clock):
    old, new = hooks(http_receiver)
    weekend(everyone=True)
    pick(old)
    report(run(run_id="r"))
    check()
    for channel in (new, old):
        pick(channel)
        deliver()
    monday(clock)
    assert (heard(http_receiver, "old"), heard(http_receiver, "new")) == ([["r"]], [])


def test_a_deleted_channel_leaves_what_was_held_to_its_successor(http_receiver, clock):
    old, new = hooks(http_receiver)
    weekend(everyone=True)
    pick(old)
    report(run(run_id="r"))
    check()
    old.delete()
    pick(new)
    monday(clock)
    assert heard(http_receiver, "new") == [["r"]]


def test_a_channel_that_is_merely_added_does_not_get_what_others_have_heard(http_receiver, clock):
    old, new = hooks(http_receiver)
    awake = make_webhook(http_receiver, "awake")
    weekend().channels.add(old)
    pick(old, awake)
    report(run(run_id="r"))
    check()
    pick(old, awake, new)
    monday(clock)
    assert [heard(http_receiver, name) for name in ("old", "awake", "new")] == [[["r"]], [["r"]], []]


def test_a_retry_follows_the_workflow_to_its_new_channel(http_receiver, clock):
    old, new = hooks(http_receiver)
    http_receiver.answer("old", status=503)
    pick(old)
    report(run(run_id="r"))
    check()
    pick(new)
    for _ in range(2):
        clock.shift(timedelta(minutes=1))
        deliver()
    assert (len(http_receiver.requests_to("old")), heard(http_receiver, "new")) == (1, [["r"]])


def test_a_summary_of_repeats_follows_too(http_receiver, clock):
    old, new = hooks(http_receiver, pace="immediate")
    pick(old)
    save_settings({make_workflow("load_orders").pk: HandlingSettings(None, 1, timedelta(hours=4))})
    for run_id in "12":
        report(run(run_id=run_id))
        check()
        clock.shift(timedelta(minutes=1))
    pick(new)
    clock.shift(timedelta(hours=4))
    deliver()
    assert (heard(http_receiver, "old"), heard(http_receiver, "new")) == ([["1"]], [["2"]])


@pytest.mark.parametrize("status", [410, 503])
@pytest.mark.parametrize("held", [False, True])
def test_the_fallback_hears_once_a_channel_has_stopped_working(http_receiver, clock, status, held):
    make_webhook(http_receiver, "fallback", workflows=(), fallback=True)
    make_webhook(http_receiver)
    http_receiver.answer("hook", status=status)
    if held:
        weekend(everyone=True)
    report(run(run_id="r"))
    check()
    if held:
        clock.move_to(MONDAY)
        deliver()
    assert heard(http_receiver, "fallback") == []
    for _ in range(3):
        clock.shift(timedelta(minutes=30))
        check()
    told = [alert for r in http_receiver.requests_to("fallback") for alert in r.json["data"]["alerts"]]
    assert sorted(alert["kind"] for alert in told) == ["channel_failing", "run_failed"]


def test_a_channel_that_is_active_again_takes_back_what_was_held_for_the_fallback(http_receiver, clock):
    weekend().channels.add(make_webhook(http_receiver, "fallback", workflows=(), fallback=True))
    hook = make_webhook(http_receiver, active=False)
    report(run(run_id="r"))
    check()
    hook.active = True
    hook.save()
    monday(clock)
    assert (heard(http_receiver), heard(http_receiver, "fallback")) == ([["r"]], [])


def test_a_blip_does_not_reach_the_fallback(http_receiver, clock):
    make_webhook(http_receiver, "fallback", workflows=(), fallback=True)
    make_webhook(http_receiver)
    for status in (503, 503, 200):
        http_receiver.answer("hook", status=status)
        report(run())
        check()
        clock.shift(timedelta(minutes=2))
    assert http_receiver.requests_to("fallback") == []


def test_a_resolver_that_breaks_does_not_keep_back_what_was_held(http_receiver, clock, monkeypatch):
    weekend(everyone=True)
    make_webhook(http_receiver)
    report(run(run_id="r"))
    check()
    monkeypatch.setattr("alerts.routing.resolver.resolve.Origins", lambda *_: 1 / 0)
    clock.move_to(MONDAY)
    deliver()
    assert heard(http_receiver) == [["r"]]


@pytest.mark.parametrize("first", [deliver, check])
@pytest.mark.parametrize("hold", ["quiet hours", "mute"])
def test_a_failure_after_the_last_check_shares_the_message_of_what_was_held(
    http_receiver, clock, hold, first
):
    make_webhook(http_receiver)
    weekend(everyone=True) if hold == "quiet hours" else Mute.objects.create(
        name="m", assets=["*"], end=MONDAY
    )
    report(run(run_id="1"))
    check()
    clock.move_to(MONDAY - timedelta(minutes=10))
    report(run(run_id="2"))
    clock.move_to(MONDAY)
    first()
    check()
    assert heard(http_receiver) == [["1", "2"]]


def test_a_recovery_waits_for_the_end_of_a_mute_and_a_pager_is_told_at_once(http_receiver, clock):
    make_webhook(http_receiver, send_recovery=True)
    url = http_receiver.url("pager")
    subscribe("load_orders", make_channel("pager", "pagerduty", routing_key="k" * 32, url=url))
    report(run())
    check()
    Mute.objects.create(name="Works", assets=["load_*"], end=timezone.now() + timedelta(hours=4))
    clock.shift(timedelta(minutes=1))
    report(run(status="successful"))
    check()
    assert [r.json["event_action"] for r in http_receiver.requests_to("pager")] == ["trigger", "resolve"]
    assert len(http_receiver.requests_to("hook")) == 1
    clock.shift(timedelta(hours=4))
    deliver()
    assert [r.json["type"] for r in http_receiver.requests_to("hook")] == ["alerts.raised", "alerts.resolved"]


@pytest.mark.parametrize("waits_for", ["a retry", "quiet hours"])
def test_a_channel_that_is_active_again_days_later_gets_the_open_alerts_that_waited(
    http_receiver, clock, waits_for
):
    def switch(active):
        hook.active = active
        hook.save()
        channel_changed(hook)

    hook = make_webhook(http_receiver, workflows=["load_orders", "mended"])
    http_receiver.answer("*", status=503) if waits_for == "a retry" else weekend(everyone=True)
    report(run(run_id="open"), run("mended", run_id="over"))
    check()
    switch(active=False)
    deliver()
    report(run("mended", run_id="good", status="successful"))
    monday(clock)
    http_receiver.answer("*", status=200)
    http_receiver.requests.clear()
    for _ in range(2):
        switch(active=True)
        check()
    assert heard(http_receiver) == [["open"]]
    assert not Alert.objects.filter(kind="channel_failing").exists()
