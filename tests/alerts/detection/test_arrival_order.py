"""Results that are reported after the clock has gone back."""

from datetime import timedelta

import pytest

from alerts.system.clock_repair import ClockWatch
from tests.support.factories import deliver, make_webhook, report, run
from tests.support.silence import alerts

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
