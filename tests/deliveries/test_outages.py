"""Receivers that are down for days, never answer, or refuse."""

from datetime import timedelta
from itertools import pairwise

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from alerts.incidents.alerts.models import Alert, Mute
from alerts.routing.raising import acknowledge
from channels.provider import Outcome, Result
from deliveries.models import ChannelHealth, Envelope, LogEntry, Notice
from deliveries.outbox import channel_changed
from deliveries.retry import retry_delay
from tests.support.factories import (
    check,
    deliver,
    heard,
    log_rows,
    make_channel,
    make_user,
    make_webhook,
    report,
    run,
    subscribe,
)
from tests.support.receivers import Answer, SmtpReceiver
from tests.support.rules import make_rule

pytestmark = pytest.mark.django_db


@pytest.fixture
def wait(clock):
    def wait(times=1, **length):
        for _ in range(times):
            clock.shift(timedelta(**length))
            deliver()

    return wait


def fail(*run_ids, workflow="load_orders"):
    report(*(run(workflow, run_id=run_id) for run_id in run_ids))
    check()


def ids(receiver, name="hook"):
    return [request.headers["webhook-id"] for request in receiver.requests_to(name)]


def is_failing(channel):
    return ChannelHealth.objects.filter(channel=channel, failing_since__isnull=False).exists()


def make_pager(receiver):
    pager = make_channel(
        "pager", "pagerduty", pace="immediate", routing_key="k" * 32, url=receiver.url("pager")
    )
    subscribe("load_orders", pager)
    return pager


def events(receiver):
    return [(r.json["event_action"], r.json["dedup_key"]) for r in receiver.requests_to("pager")]


def make_mail(*names):
    channel = make_channel("mail", "email")
    subscribe("load_orders", channel, *(make_user(f"{name}@example.com").email for name in names))
    return channel


def subjects(receiver, name):
    return [mail["Subject"].partition(" - ")[2] for mail in receiver.messages_to(f"{name}@example.com")]


@given(st.sampled_from(Result), st.timedeltas(timedelta(), timedelta(days=400)))
def test_no_retry_is_over_an_hour_away(result, failing_for):
    assert retry_delay(Outcome(result, ""), failing_for) <= timedelta(hours=1)


@pytest.mark.parametrize("status", [503, 410])
def test_two_days_of_alerts_arrive_as_one_message(http_receiver, wait, status):
    channel = make_webhook(http_receiver, workflows=("load_orders", "once"))
    http_receiver.answer("hook", status=status)
    fail("once", workflow="once")
    for hour in range(48):
        if hour % 4 == 0:
            fail(str(hour))
        wait(hours=1)
    tried = LogEntry.objects.filter(links__alert_id=Alert.objects.get(run__run_id="once").pk).order_by("id")
    assert max(b.at - a.at for a, b in pairwise(tried)) < timedelta(minutes=61)

    http_receiver.answer("hook", status=200)
    refused = ids(http_receiver)
    wait(3, hours=1)
    assert heard(http_receiver)[len(refused) :] == [["once", *map(str, range(0, 48, 4))]]
    assert not is_failing(channel)
    # No id has stood for two different sets of alerts.
    pairs = set(zip(ids(http_receiver), map(tuple, heard(http_receiver)), strict=True))
    assert len(pairs) == len(set(ids(http_receiver)))


def test_after_seven_days_only_what_is_open_is_still_retried(http_receiver, wait):
    make_webhook(http_receiver, workflows=("load_orders", "recovers"))
    http_receiver.answer("hook", status=503)
    report(run(run_id="open"), run("recovers", run_id="over"))
    check()
    report(run("recovers", "successful"))
    wait(6, days=1)
    assert heard(http_receiver)[-1] == ["open", "over"]
    wait(4, days=1)
    [given_up] = LogEntry.objects.filter(status="failed")
    assert "Given up after 7 days" in given_up.reason
    assert [link.alert_id for link in given_up.links.all()] == [Alert.objects.get(run__run_id="over").pk]
    http_receiver.answer("hook", status=200)
    wait(days=30)
    assert (heard(http_receiver)[-1], log_rows("status")[-1]) == (["open"], ("sent",))


def test_merged_messages_keep_to_the_size_of_a_part_and_then_to_their_ids(http_receiver, wait, monkeypatch):
    monkeypatch.setattr("channels.providers.webhook.ALERTS_PER_REQUEST", 3)
    make_webhook(http_receiver)
    http_receiver.answer("hook", status=503)
    for run_id in "abcde":
        fail(run_id)
    wait(hours=1)
    http_receiver.answer("hook", status=200)
    wait(hours=1)
    assert sorted(heard(http_receiver)[7:]) == [["a", "b", "c"], ["d", "e"]]
    assert set(ids(http_receiver)[7:]) == set(ids(http_receiver)[5:7])


def test_a_merged_message_that_is_too_large_gets_in_by_halves(http_receiver, wait):
    make_webhook(http_receiver)
    http_receiver.answer("hook", status=503)
    for run_id in "abcd":
        fail(run_id)
    http_receiver.answer("hook", Answer(413), Answer())
    wait(hours=1)
    assert heard(http_receiver)[4:] == [["a", "b", "c", "d"], ["a", "b"], ["c", "d"]]


def test_an_alert_that_breaks_the_receiver_holds_up_no_other(http_receiver, wait, monkeypatch):
    make_webhook(http_receiver)
    http_receiver.answer("hook", status=503)
    for run_id in ("a", "poison", "b"):
        fail(run_id)
    wait(hours=1)
    taken = []

    def receive(request):
        run_ids = [alert["run"]["run_id"] for alert in request.json["data"]["alerts"] if alert["run"]]
        taken.extend([] if "poison" in run_ids else run_ids)
        return Answer(500 if "poison" in run_ids else 200)

    monkeypatch.setattr(http_receiver, "_receive", receive)
    for run_id in "123456":
        fail(run_id)
    assert sorted(taken) == list("123456ab")


def test_a_message_that_may_have_arrived_goes_five_times_alone_under_one_id(http_receiver, wait, client):
    channel = make_webhook(http_receiver)
    http_receiver.answer("hook", Answer(reset=True), Answer(503), Answer(503), Answer(reset=True))
    fail("a")
    fail("b")
    for _ in range(12):
        wait(hours=1)
        check()
    of_a = [
        id for id, run_ids in zip(ids(http_receiver), heard(http_receiver), strict=True) if "a" in run_ids
    ]
    assert set(map(tuple, heard(http_receiver))) == {("a",), ("b",)}
    assert len(set(of_a)) == 1
    own = LogEntry.objects.filter(message_id=of_a[0]).order_by("id")
    assert own.filter(reason__contains="It may have arrived").count() == 5
    assert len(http_receiver.requests) == 5 + 5 + 2
    assert (own.last().status, is_failing(channel)) == ("failed", True)

    client.force_login(make_user())
    page = client.get(f"/alerts/{Alert.objects.get(run__run_id='a').pk}/").text
    assert "It will not be sent again" in page
    assert "Nothing was sent" not in page


def test_an_alerts_page_never_denies_a_message_that_may_have_arrived(http_receiver, wait, client):
    make_webhook(http_receiver)
    http_receiver.answer("hook", reset=True)
    fail("a")
    alert = Alert.objects.get()
    client.force_login(make_user())
    waiting = client.get(f"/alerts/{alert.pk}/").text
    acknowledge([alert.pk], "ana@example.com")
    for page in (waiting, client.get(f"/alerts/{alert.pk}/").text):
        assert "so it may have arrived" in page
        assert "Nothing was sent" not in page
        assert "Nothing has been sent" not in page


def test_a_message_that_may_have_arrived_keeps_its_id_through_a_mute(http_receiver, wait):
    make_webhook(http_receiver)
    http_receiver.answer("hook", Answer(reset=True), Answer())
    fail("a")
    Mute.objects.create(name="move", assets=["load_*"], end=timezone.now() + timedelta(hours=2))
    wait(minutes=1)
    fail("b")
    wait(hours=2)
    assert heard(http_receiver) == [["a"], ["a"], ["b"]]
    assert ids(http_receiver)[0] == ids(http_receiver)[1]


def test_a_pager_gets_an_event_for_each_incident_and_no_resolve_before_its_trigger(http_receiver, wait):
    subscribe("load_users", make_pager(http_receiver))
    http_receiver.answer("pager", status=503)
    fail("a", "b")
    fail("c", workflow="load_users")
    report(run(status="successful"), run("load_users", "successful"))
    wait(6, hours=8)
    refused = len(events(http_receiver))
    http_receiver.answer("pager", status=202)
    wait(hours=1)
    wait(6, seconds=2)
    actions = {}
    for action, key in events(http_receiver)[refused:]:
        actions.setdefault(key, []).append(action)
    assert list(actions.values()) == [["trigger", "resolve"]] * 2


def test_a_page_that_never_got_an_answer_is_still_resolved(http_receiver, wait):
    make_pager(http_receiver)
    http_receiver.answer("pager", *[Answer(reset=True)] * 5, Answer(202))
    fail("a")
    report(run(status="successful"))
    wait(8, hours=1)
    assert [action for action, _ in events(http_receiver)] == ["trigger"] * 5 + ["resolve"]


@pytest.mark.parametrize("first_try", [False, True])
def test_a_resolve_waits_for_a_pager_that_is_inactive(http_receiver, wait, first_try):
    pager = make_pager(http_receiver)
    fail("a")
    wait(seconds=2)
    if first_try:
        http_receiver.answer("pager", Answer(503), Answer(202))
        report(run(status="successful"))
        wait(seconds=2)
    pager.active = False
    pager.save()
    report(run(status="successful"))
    wait(10, days=1)
    assert [why for status, why in log_rows("status", "reason") if status == "held"] == [
        'Waits until "pager" is active again'
    ]
    pager.active = True
    pager.save()
    channel_changed(pager)
    wait(seconds=2)
    trigger, *resolves = events(http_receiver)
    assert resolves == [("resolve", trigger[1])] * (1 + first_try)
    assert log_rows("status")[-1] == ("sent",)


def test_a_recovery_that_an_inactive_channel_misses_is_logged(http_receiver, wait):
    channel = make_webhook(http_receiver, send_recovery=True)
    fail("a")
    channel.active = False
    channel.save()
    report(run(status="successful"))
    check()
    assert log_rows("reason")[1:] == [('The channel "hook" is inactive',)]


def test_a_channel_picked_while_another_is_down_hears_at_the_next_check(http_receiver, wait):
    make_webhook(http_receiver, "down")
    http_receiver.answer("down", status=503)
    fail("a")
    make_webhook(http_receiver)
    check()
    assert heard(http_receiver) == [["a"]]


def test_what_was_given_up_stays_so_when_the_channel_is_mended(http_receiver, wait):
    channel = make_webhook(http_receiver)
    http_receiver.answer("hook", Answer(503), Answer())
    fail("old")
    Notice.objects.update(state="failed", failing_since=None)
    Envelope.objects.update(state="failed", due_at=None)
    wait(days=2)
    channel_changed(channel, new_settings=True)
    fail("new")
    wait(hours=2)
    assert heard(http_receiver) == [["old"], ["new"]]


def test_content_that_a_working_channel_refuses_fails_alone(http_receiver, wait, clock):
    clock.move_to(timezone.now(), tick=False)
    room = make_channel("room", "slack", url=http_receiver.url("room"))
    subscribe("load_orders", room)
    refusal = Answer(400, "invalid_blocks")
    http_receiver.answer("room", refusal, refusal, Answer(), refusal)
    fail("a")
    wait(seconds=1.1)
    fail("b")
    wait(2, seconds=1.1)
    assert log_rows("status") == [("retrying",), ("retrying",), ("sent",), ("failed",)]
    assert not is_failing(room)


def test_three_refusals_in_a_row_make_a_pager_failing_and_none_is_lost(http_receiver, wait, clock):
    clock.move_to(timezone.now(), tick=False)
    pager = make_pager(http_receiver)
    http_receiver.answer("pager", status=400)
    states = []
    for workflow in "abc":
        subscribe(workflow, pager)
        fail("1", workflow=workflow)
        states.append(is_failing(pager))
        wait(seconds=0.8)
    assert states == [False, False, True]
    http_receiver.answer("pager", status=202)
    wait(hours=1)
    wait(3, seconds=1)
    assert log_rows("status").count(("sent",)) == 3


@pytest.mark.parametrize("reply", ["550 5.1.1 No such mailbox", "452 4.2.2 Mailbox full"])
def test_one_bad_address_never_makes_the_channel_failing(smtp_receiver, wait, reply):
    channel = make_mail("gone")
    smtp_receiver.refuse("gone@example.com", reply)
    for run_id in "abcd":
        fail(run_id)
        wait(hours=1)
        assert not is_failing(channel)


def test_people_who_have_left_do_not_make_a_channel_failing_that_reaches_others(smtp_receiver, wait):
    channel = make_mail("ana", "gone1", "gone2", "gone3")
    for number in "123":
        smtp_receiver.refuse(f"gone{number}@example.com")
    fail("a")
    assert not is_failing(channel)
    assert set(Notice.objects.exclude(address="ana@example.com").values_list("state")) == {("failed",)}


def test_when_every_address_is_refused_all_get_their_mail_later(smtp_receiver, http_receiver, wait):
    names = ("ana", "ben", "cy")
    channel = make_mail(*names)
    make_webhook(http_receiver)
    for name in names:
        smtp_receiver.refuse(f"{name}@example.com", "550 Administrative prohibition")
    fail("a")
    fail("b")
    assert is_failing(channel)
    for name in names:
        smtp_receiver.accept(f"{name}@example.com")
    wait(2, hours=1)
    assert [subjects(smtp_receiver, name) for name in names] == [["2 Failed Jobs"]] * 3


@pytest.mark.parametrize(
    "reply", ["451 4.3.0 Try later", "450 4.2.0 Greylisted", "554 5.7.1 Relay access denied"]
)
def test_a_waiting_mail_goes_as_soon_as_a_newer_one_gets_through(smtp_receiver, wait, reply):
    subscribe("other", make_mail("ana"), make_user("ben@example.com").email)
    smtp_receiver.refuse("ana@example.com", reply)
    fail("a")
    wait(3, hours=1)
    smtp_receiver.accept("ana@example.com")
    fail("b", workflow="other")
    assert subjects(smtp_receiver, "ana") == ["1 Failed Job"]


def test_mail_that_went_another_way_is_not_sent_again_when_the_first_is_mended(smtp_receiver, wait):
    make_rule(destinations=[{"emails": ["ana@example.com"]}])
    smtp_receiver.refuse("ana@example.com", "554 5.7.1 Relay access denied")
    with SmtpReceiver() as own:
        subscribe("load_orders", make_channel("mail", "email", **own.channel_settings), make_user().email)
        report(run())
        deliver()
        assert log_rows() == [("retrying", "Installation mail")]
        check()
        smtp_receiver.accept("ana@example.com")
        wait(2, hours=1)
        check()
    assert subjects(own, "ana").count("1 Failed Job") == 1
    assert smtp_receiver.messages == []


def test_saving_a_broken_channel_does_not_make_it_working(http_receiver, wait, client):
    client.force_login(make_user("root@example.com", "admin"))
    room = make_channel("room", "slack", url=http_receiver.url("room"))
    subscribe("load_orders", room)
    http_receiver.answer("room", Answer(), Answer(404, "no_service"))
    for run_id in "ab":
        fail(run_id)
        wait(seconds=2)

    def status_after_saving(**changes):
        values = {"name": "room", "active": "on", "pace": "check", **changes}
        page = client.post(f"/admin/channels/channel/{room.pk}/change/", values, follow=True).text
        return [status for status in ("Working", "Needs attention", "Not used yet") if status in page]

    assert status_after_saving() == ["Needs attention"]
    assert status_after_saving(url=http_receiver.url("new")) == ["Not used yet"]
    wait(seconds=2)
    assert status_after_saving() == ["Working"]
