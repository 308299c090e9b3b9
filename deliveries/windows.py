"""Weekly windows and holidays, in wall-clock time."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from deliveries.days_off import DaysOff

WEEKDAYS = {
    "mon": "Monday",
    "tue": "Tuesday",
    "wed": "Wednesday",
    "thu": "Thursday",
    "fri": "Friday",
    "sat": "Saturday",
    "sun": "Sunday",
}
_DAY_KEYS = list(WEEKDAYS)
_WEEK = timedelta(days=7)


def in_week_order(days: Collection[str]) -> list[str]:
    return [day for day in WEEKDAYS if day in days]


class Span(NamedTuple):
    start: datetime
    end: datetime  # not part of the span


@dataclass(frozen=True)
class Window:
    start: time
    end: time
    zone: ZoneInfo
    days: frozenset[str] = frozenset()  # on which it starts; none means every day
    end_day: str = ""

    def span_at(self, moment: datetime) -> Span | None:
        span = self.next_span(moment)
        return span if span.start <= moment else None

    def next_span(self, moment: datetime) -> Span:
        """The span that covers the moment, or else the first after it."""
        earliest = moment - (_WEEK if self.end_day else timedelta(days=2))
        return next(span for span in self._spans_from(earliest) if span.end > max(moment, span.start))

    def _spans_from(self, moment: datetime) -> Iterator[Span]:
        day = moment.astimezone(self.zone).date()
        while True:
            if not self.days or _DAY_KEYS[day.weekday()] in self.days:
                yield Span(self._instant(day, self.start), self._instant(self._last_day(day), self.end))
            day += timedelta(days=1)

    def _last_day(self, first_day: date) -> date:
        earliest = first_day + timedelta(days=self.end <= self.start)
        if not self.end_day:
            return earliest
        return earliest + timedelta(days=(_DAY_KEYS.index(self.end_day) - earliest.weekday()) % 7)

    def _instant(self, day: date, at: time) -> datetime:
        # In UTC, because Python compares two times of one zone by their wall clocks.
        return datetime.combine(day, at, self.zone).astimezone(UTC)


@dataclass(frozen=True)
class HolidayWindow:
    """Each day off, from midnight to midnight."""

    days_off: DaysOff
    zone: ZoneInfo

    def name_at(self, moment: datetime) -> str:
        """Empty on a working day."""
        return self.days_off.name_of(moment.astimezone(self.zone).date())

    def span_at(self, moment: datetime) -> Span | None:
        if not (self.days_off and self.name_at(moment)):
            return None
        return self._days.span_at(moment)

    def spans_between(self, first: datetime, last: datetime) -> Iterator[Span]:
        while self.days_off and (day := self._days.next_span(first)).start <= last:
            if self.name_at(day.start):
                yield day
            first = day.end

    @property
    def _days(self) -> Window:
        return Window(time(), time(), self.zone)


def covered_until(windows: Sequence[Window | HolidayWindow], moment: datetime) -> datetime | None:
    """When the windows stop covering the moment, or None if none does. Windows that touch count as one."""
    end = moment
    # Windows may cover the whole week; then the answer is only when to ask again.
    while end - moment < _WEEK and (spans := [span for window in windows if (span := window.span_at(end))]):
        end = max(span.end for span in spans)
    return end if end > moment else None
