from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.detection.check.check import run_check
from alerts.routing.resolver.routes import routes_for
from channels.encryption import seal
from channels.provider import Outcome, Result
from deliveries import outbox
from deliveries.claim import LEASE, claim, renew
from deliveries.models import ChannelHealth, Envelope
from deliveries.record import record
from deliveries.release import release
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
from tests.support.programs import free_port
from tests.support.receivers import Answer

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def later(clock, **length):
    clock.shift(timedelta(**length))
    deliver()


def test_a_channel_down_for_an_hour_hears_once_and_the_healthy_one_is_not_repeated(http_receiver, clock):
    make_webhook(http_receiver, "healthy")
    make_webhook(http_receiver, "down")
    http_receiver.answer("down", status=500)
    report(run(run_id="r"))
    for _ in range(6):
        check()
        clock.shift(timedelta(minutes=10))
    http_receiver.answer("down", status=200)
    for _ in range(8):
        check()
        clock.shift(timedelta(minutes=30))
    told = [a["kind"] for r in http_receiver.requests_to("healthy") for a in r.json["data"]["alerts"]]
    assert told == ["run_failed", "channel_failing"]
    statuses = [status for status, channel in log_rows() if channel == "down"]
    assert statuses == ["retrying"] * (len(statuses) - 1) + ["sent"]
    assert len({request.headers["webhook-id"] for request in http_receiver.requests_to("down")}) == 1


def test_retry_after_pauses_the_whole_channel_and_no_storm_follows(http_receiver, clock):
    make_webhook(http_receiver, pace="immediate")
    http_receiver.answer("hook", Answer(429, headers={"Retry-After": "30"}), Answer())
    for number in range(5):
        report(run(run_id=str(number)))
        deliver()
        clock.shift(timedelta(seconds=4))
    assert heard(http_receiver) == [["0"]]
    later(clock, seconds=15)
    assert heard(http_receiver) == [["0"], ["0"], ["1", "2", "3", "4"]]


def test_retries_end_and_the_last_attempt_is_logged_as_failed(http_receiver, clock):
    make_webhook(http_receiver)
    http_receiver.answer("hook", status=503)
    report(run(), run(status="successful"))
    check()
    for _ in range(9):
        later(clock, days=1)
    assert [status for status, _ in log_rows()] == ["retrying"] * 7 + ["failed"]


def test_waiting_retries_go_as_soon_as_the_channel_answers_again(http_receiver, clock):
    make_webhook(http_receiver)
    http_receiver.answer("hook", *[Answer(500)] * 3, Answer())
    report(run(run_id="old"))
    check()
    later(clock, seconds=10)
    later(clock, minutes=2)
    report(run(run_id="new"))
    check()
    assert heard(http_receiver)[3:] == [["new"], ["old"]]
    assert ChannelHealth.objects.get().failing_since is None


def test_a_flickering_receiver_does_not_use_up_a_messages_retries(http_receiver):
    channel = make_webhook(http_receiver)
    http_receiver.answer("hook", *[Answer(500)] * 20, Answer())
    report(run())
    check()
    for _ in range(20):
        outbox.hurry_retries([channel.pk], timezone.now())
        deliver()
    assert log_rows("status") == [("retrying",)] * 20 + [("sent",)]


def test_editing_a_channel_tries_its_waiting_messages_now(http_receiver):
    channel = make_webhook(http_receiver)
    http_receiver.answer("hook", Answer(500), Answer())
    report(run())
    check()
    outbox.channel_changed(channel)
    deliver()
    assert log_rows("status") == [("retrying",), ("sent",)]


def test_one_refused_address_of_three_is_named_and_the_others_are_delivered(smtp_receiver):
    addresses = [make_user(f"{name}@example.com").email for name in ("ana", "ben", "gone")]
    subscribe("load_orders", make_channel("mail", "email"), *addresses)
    smtp_receiver.refuse("gone@example.com")
    report(run())
    check()
    check()
    assert sorted(log_rows("recipient", "status")) == list(
        zip(addresses, ["sent", "sent", "failed"], strict=True)
    )


def test_a_refused_payload_is_sent_again_as_plain_text(http_receiver, clock):
    subscribe("load_orders", make_channel("room", "slack", url=http_receiver.url("room")))
    http_receiver.answer("room", Answer(400, "invalid_blocks"), Answer())
    report(run())
    check()
    later(clock, seconds=2)
    assert ["blocks" in request.json for request in http_receiver.requests] == [True, False]
    assert log_rows("status") == [("retrying",), ("sent",)]


def test_an_unreachable_target_is_logged_without_its_secret(caplog):
    subscribe("load_orders", make_channel("hook", url=f"http://127.0.0.1:{free_port()}/s3cret?key=s3cret"))
    report(run())
    check()
    [(status, reason, content)] = log_rows("status", "reason", "content")
    assert status == "retrying"
    assert "refused" in reason
    assert "s3cret" not in reason + content + caplog.text


@pytest.mark.parametrize("fault", ["a lost key", "no longer valid"])
def test_a_channel_whose_settings_cannot_be_read_holds_up_no_other(http_receiver, fault):
    broken = make_webhook(http_receiver, "broken")
    broken.sealed_settings = "not ours" if fault == "a lost key" else seal({"url": 7})
    broken.save()
    make_webhook(http_receiver)
    report(run())
    check()
    assert sorted(log_rows()) == [("retrying", "broken"), ("sent", "hook")]


def claimed_by_a_worker():
    run_check("a test")
    release(timezone.now())
    [(attempt, message)] = claim(10, timezone.now())
    return attempt, message


def test_a_check_does_not_overtake_a_recovery_that_is_queued_while_it_routes(
    http_receiver, clock, monkeypatch
):
    subscribe(
        "load_orders", make_channel("pager", "pagerduty", routing_key="k" * 32, url=http_receiver.url())
    )
    report(run())
    attempt, _ = claimed_by_a_worker()
    report(run(status="successful"), run())

    def while_the_first_page_arrives(alerts, now, **options):
        record([(attempt, Outcome(Result.SENT, "OK"))], timezone.now())
        return routes_for(alerts, now, **options)

    monkeypatch.setattr("alerts.detection.check.check.routes_for", while_the_first_page_arrives)
    run_check("a test")
    clock.shift(timedelta(seconds=5))
    release(timezone.now())
    assert [message.topic for _, message in claim(1, timezone.now())] == ["resolved"]


def test_a_dead_workers_message_is_sent_with_the_same_id_and_marked(http_receiver, clock):
    make_webhook(http_receiver)
    report(run())
    _, message = claimed_by_a_worker()
    deliver()
    assert http_receiver.requests == []
    later(clock, seconds=LEASE.total_seconds())
    later(clock, seconds=10)
    assert [request.headers["webhook-id"] for request in http_receiver.requests] == [message.id]
    assert log_rows("status", "possibly_repeated") == [("retrying", False), ("sent", True)]


def test_a_slow_worker_keeps_its_message_by_renewing(http_receiver, clock):
    make_webhook(http_receiver)
    report(run())
    attempt, _ = claimed_by_a_worker()
    for _ in range(4):
        renew([attempt.envelope.pk], timezone.now())
        later(clock, seconds=LEASE.total_seconds() / 2)
    assert log_rows() == []


def test_a_late_failure_does_not_undo_the_delivery_that_took_over(http_receiver, clock):
    make_webhook(http_receiver)
    report(run())
    attempt, _ = claimed_by_a_worker()
    later(clock, minutes=1)
    later(clock, minutes=1)
    record([(attempt, Outcome(Result.RETRY, "late"))], timezone.now())
    later(clock, minutes=1)
    assert Envelope.objects.get().state == "sent"
    assert len(http_receiver.requests) == 1
