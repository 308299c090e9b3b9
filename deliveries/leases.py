"""A worker sends only while it knows that its lease holds.

One that was frozen or cut off may wake hours after another has sent its message, and the alert has ended.
"""

import time
from collections.abc import Collection
from datetime import datetime, timedelta

from django.utils import timezone

from deliveries.attempt import Attempt
from deliveries.claim import LEASE, renew
from deliveries.db.locks import outbox_lock
from deliveries.models import Envelope

_RENEWED_AFTER = LEASE / 4
_TRUSTED_FOR = LEASE * 3 / 4
_BETWEEN_LOOKS = timedelta(milliseconds=50)


class Leases:
    """Those of one courier, which are renewed together."""

    def __init__(self) -> None:
        self.begin(timezone.now())

    def begin(self, now: datetime) -> None:
        """Before a claim, while nothing is in flight."""
        self._since = now, time.monotonic()

    def keep(self, attempts: Collection[Attempt]) -> None:
        if not attempts or self._age() <= _RENEWED_AFTER:
            return
        with outbox_lock():
            since = timezone.now(), time.monotonic()  # the wait for the lock may have been long
            sending = Envelope.objects.filter(
                id__among=[attempt.envelope.pk for attempt in attempts], state=Envelope.State.SENDING
            )
            current = dict(sending.values_list("id", "attempts"))
            for attempt in attempts:
                attempt.taken_over = current.get(attempt.envelope.pk) != attempt.envelope.attempts
            renew([attempt.envelope.pk for attempt in attempts if not attempt.taken_over], since[0])
        self._since = since

    def holds(self, attempt: Attempt) -> bool:
        """For a sending thread. While that is in doubt, it waits for the courier to find out."""
        for _ in range(LEASE // _BETWEEN_LOOKS):
            if self._age() < _TRUSTED_FOR:
                return not attempt.taken_over
            time.sleep(_BETWEEN_LOOKS.total_seconds())
        return False

    def _age(self) -> timedelta:
        """By both clocks: one may be set back, and the other stands still while its host is suspended."""
        at, tick = self._since
        return max(abs(timezone.now() - at), timedelta(seconds=time.monotonic() - tick))
