"""The 24 hours in which something is news do not run while Tocsin could not know of it.

A run, an event or an alert that Tocsin could act on only late has a `late_at`. Its 24 hours start then.
"""

from datetime import datetime, timedelta
from functools import cached_property

from django.http import HttpRequest
from django.utils import timezone

from alerts.common.alert_window import ALERT_WINDOW, LATE_AFTER
from alerts.facts.uptime.heartbeat import Outage, outages

KEPT_HEADER = "Tocsin-Kept"
# Jobs share a spool, so one may send a report that another has only just put there.
_JUST_KEPT = timedelta(seconds=5)


class Arrival:
    """How some reports came. By default they were sent as soon as Tocsin was there to take them."""

    def __init__(
        self, *, kept: bool = False, imported: bool = False, unread_since: datetime | None = None
    ) -> None:
        """`unread_since` is for a poll: Tocsin could not know what has happened in the tool since."""
        self._kept, self._imported, self._unread_since = kept, imported, unread_since
        self.is_live = not (kept or imported or unread_since)

    @classmethod
    def of(cls, request: HttpRequest) -> "Arrival":
        return cls(kept=request.headers.get(KEPT_HEADER, "").lower() == "true")

    def late_at(self, at: datetime, now: datetime) -> datetime | None:
        """For what happened `at` that time and is heard of `now`. None if it is on time, or history."""
        age = now - at
        if self._kept:
            return now if age >= _JUST_KEPT else None
        if age < LATE_AFTER or self._imported:
            return None
        gaps = (min(gap.end, now) - max(gap.start, at) for gap in self._gaps)
        unheard = sum((gap for gap in gaps if gap > timedelta()), timedelta())
        is_late = age > ALERT_WINDOW or unheard >= LATE_AFTER
        return now if is_late and age - unheard <= ALERT_WINDOW else None

    @cached_property
    def _gaps(self) -> list[Outage]:
        now = timezone.now()
        return [Outage(self._unread_since, now)] if self._unread_since else outages(now)
