"""A worker records a success only after another has taken its message over."""

from datetime import timedelta

import pytest
from django.utils import timezone

from channels.provider import Outcome, Result
from deliveries.claim import claim, take_over_lost
from deliveries.models import LogEntry
from deliveries.record import record
from deliveries.release import release
from tests.support.factories import make_webhook, report, run


@pytest.mark.parametrize("is_sent_again", [False, True])
def test_it_is_marked_if_the_other_has_begun_to_send(db, clock, http_receiver, is_sent_again):
    make_webhook(http_receiver, pace="immediate")
    report(run())
    clock.shift(timedelta(seconds=5))
    release(timezone.now())
    [(first, _)] = claim(1, timezone.now())
    clock.shift(timedelta(minutes=1))
    take_over_lost(timezone.now())
    clock.shift(timedelta(minutes=1))
    if is_sent_again:
        assert claim(1, timezone.now())
    record([(first, Outcome(Result.SENT, "200 OK"))], timezone.now())
    assert LogEntry.objects.get(status=LogEntry.Status.SENT).possibly_repeated is is_sent_again
