"""A worker that stood still for longer than its lease."""

import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.detection.check.check import run_check
from channels.provider import Outcome, Result
from deliveries import courier
from deliveries.claim import claim
from deliveries.models import ChannelHealth
from deliveries.record import record
from deliveries.release import release
from tests.support.factories import deliver, log_rows, make_webhook, report, run

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def due_message(http_receiver, clock):
    make_webhook(http_receiver)
    report(run())
    run_check("a test")


def another_worker_takes_over(clock):
    for _ in range(2):
        clock.shift(timedelta(minutes=1))
        deliver()


@pytest.mark.parametrize(
    ("meanwhile", "log"),
    [
        (another_worker_takes_over, [("retrying", False), ("sent", True)]),
        (lambda clock: clock.shift(timedelta(hours=1)), [("sent", False)]),
    ],
)
def test_it_sends_only_what_is_still_its_own(http_receiver, clock, monkeypatch, meanwhile, log):
    claims, frozen = courier.claims, threading.Event()

    def freezing_after_the_claim(limit, between):
        for claimed in claims(limit, between):
            if not frozen.is_set():
                frozen.set()
                meanwhile(clock)
            yield claimed

    monkeypatch.setattr(courier, "claims", freezing_after_the_claim)
    courier.Courier().run(horizon=timedelta())
    assert len(http_receiver.requests) == 1
    assert log_rows("status", "possibly_repeated") == log


def test_its_timeout_is_held_against_neither_the_message_nor_the_channel(clock):
    release(timezone.now())
    [(attempt, _)] = claim(1, timezone.now())
    another_worker_takes_over(clock)
    record([(attempt, Outcome(Result.RETRY, "It timed out", in_doubt=True))], timezone.now())
    assert log_rows("status") == [("retrying",), ("sent",)]
    assert ChannelHealth.objects.get().failing_since is None
