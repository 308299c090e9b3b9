from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.detection.check.check import run_check
from deliveries.claim import LEASE, claim, claims
from deliveries.courier import Courier
from deliveries.models import Envelope
from deliveries.release import release
from deliveries.trial import send_test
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

pytestmark = pytest.mark.django_db


def test_an_immediate_channel_hears_at_once_and_a_burst_shares_the_next_message(http_receiver, time_machine):
    time_machine.move_to(timezone.now(), tick=False)
    make_webhook(http_receiver, pace="immediate")
    for run_id in "123":
        report(run(run_id=run_id))
        deliver()
    assert heard(http_receiver) == [["1"]]
    time_machine.shift(timedelta(seconds=1))
    check()
    assert heard(http_receiver) == [["1"], ["2", "3"]]


def test_a_channel_paced_by_the_check_still_hears_what_an_immediate_one_already_has(http_receiver):
    make_webhook(http_receiver, "now", pace="immediate")
    make_webhook(http_receiver, "later")
    report(run(run_id="r"))
    deliver()
    check()
    assert heard(http_receiver, "now") == heard(http_receiver, "later") == [["r"]]


def test_a_webhook_gets_over_1000_alerts_in_numbered_parts(http_receiver):
    make_webhook(http_receiver)
    report(*(run() for _ in range(2_100)))
    check()
    parts = [request.json["data"] for request in http_receiver.requests]
    assert [(p["part"], p["parts"], p["total"], len(p["alerts"])) for p in parts] == [
        (1, 3, 2_100, 1_000),
        (2, 3, 2_100, 1_000),
        (3, 3, 2_100, 100),
    ]


def test_one_channels_backlog_does_not_keep_another_waiting(http_receiver):
    subscribe(
        "noisy", make_channel("pager", "pagerduty", routing_key="k" * 32, url=http_receiver.url("pager"))
    )
    make_webhook(http_receiver, workflows=["quiet"])
    report(*(run("noisy") for _ in range(50)), run("quiet"))
    run_check("a test")
    release(timezone.now())
    assert [attempt.channel.name for attempt, _ in claim(5, timezone.now())] == ["pager", "hook"]
    assert claim(5, timezone.now()) == []


def test_large_messages_are_claimed_a_few_at_a_time_until_the_limit(http_receiver, monkeypatch):
    monkeypatch.setattr("deliveries.claim.ALERTS_AT_ONCE", 20)
    for number in range(7):
        make_webhook(http_receiver, f"hook{number}")
    report(*(run() for _ in range(10)))
    run_check("a test")
    release(timezone.now())
    claimed_by_then = [Envelope.objects.filter(state="sending").count() for _ in claims(5)]
    assert claimed_by_then == [2, 4, 5]
    assert [len(message.items) for claimed in claims(5) for _, message in claimed] == [10, 10]


def test_a_slow_claim_has_all_its_leases_renewed(http_receiver, monkeypatch, time_machine):
    for number in range(3):
        make_webhook(http_receiver, f"hook{number}")
    report(run())
    run_check("a test")

    def slow_claim(limit, now):
        time_machine.move_to(now + LEASE * 0.9)
        return claim(limit, now)

    renewed = []
    monkeypatch.setattr("deliveries.claim.claim", slow_claim)
    monkeypatch.setattr("deliveries.leases.renew", lambda ids, now: renewed.append(len(ids)))
    deliver()
    assert renewed[0] == len(http_receiver.requests) == 3


def test_a_hanging_receiver_holds_up_no_other(http_receiver):
    make_webhook(http_receiver, "hanging")
    make_webhook(http_receiver, "quick")
    http_receiver.answer("hanging", hang=True)
    report(run())
    run_check("a test")

    def release_once_the_quick_one_is_logged():
        if log_rows():
            http_receiver.release()
        return False

    Courier().run(timedelta(), done=release_once_the_quick_one_is_logged)
    assert log_rows() == [("sent", "quick"), ("sent", "hanging")]


@pytest.mark.parametrize(("answer", "logged"), [(200, "sent"), (302, "failed")])
def test_a_test_message_is_really_sent_and_logged(http_receiver, answer, logged):
    channel = make_webhook(http_receiver)
    http_receiver.answer("hook", status=answer, headers={"Location": http_receiver.url("elsewhere")})
    assert str(answer) in send_test(channel).reason
    assert [request.path for request in http_receiver.requests] == ["/hook"]
    assert log_rows() == [(logged, "hook")]


def test_an_inactive_channel_sends_no_test_either(http_receiver):
    assert "inactive" in send_test(make_webhook(http_receiver, active=False)).reason
    assert http_receiver.requests == []


def test_a_storm_is_released_by_whole_destinations_and_a_short_message_goes_first(http_receiver, monkeypatch):
    monkeypatch.setattr("deliveries.gathering.NOTICES_AT_ONCE", 20)
    for number in range(4):
        make_webhook(http_receiver, f"hook{number}")
    make_webhook(http_receiver, "other", ["payroll"], pace="immediate")
    report(*(run() for _ in range(15)))
    run_check("a test")
    assert release(timezone.now())
    report(run("payroll"))
    assert list(Envelope.objects.values_list("total", flat=True)) == [15, 15]
    assert not release(timezone.now())
    assert [attempt.channel.name for attempt, _ in claim(1, timezone.now())] == ["other"]
    assert [len(message.items) for _, message in claim(9, timezone.now())] == [15] * 4
