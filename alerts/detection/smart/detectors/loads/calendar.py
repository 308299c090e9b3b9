"""Wall-clock time, as whole minutes since 1970 began there: a local schedule repeats in it exactly."""

from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from deliveries.days_off import DaysOff

HOUR, DAY, WEEK = 60, 1_440, 10_080
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Calendar(NamedTuple):
    zone: ZoneInfo = ZoneInfo("UTC")
    days_off: DaysOff = DaysOff()

    def minute(self, at: datetime) -> int:
        return (at.astimezone(self.zone).replace(tzinfo=UTC) - EPOCH) // timedelta(minutes=1)

    def moment(self, minute: float) -> datetime:
        return (EPOCH + timedelta(minutes=minute)).replace(tzinfo=self.zone).astimezone(UTC)

    def is_holiday(self, minute: int) -> bool:
        return bool(self.days_off) and day_of(minute) in self.days_off

    def is_off(self, seconds: float) -> bool:
        """Whether a Unix time is on a holiday."""
        return bool(self.days_off) and datetime.fromtimestamp(seconds, self.zone).date() in self.days_off

    def moved_from(self, zone: str, minutes: list[int]) -> list[int]:
        """Times that were noted in another zone, still in order."""
        former = Calendar(ZoneInfo(zone))
        return sorted(self.minute(former.moment(minute)) for minute in minutes)

    def changes_elsewhere(self, since: int, until: int) -> set[tuple[int, int]]:
        """When other clocks changed and by how much, if nobody has said which one the series follows."""
        if self.zone.key != "UTC":
            return set()
        return {
            change
            for day in range(since // DAY, until // DAY + 1)
            for change in _changes_on(day)
            if since < change[0] <= until
        }


PLAIN = Calendar()
CHANGING_CLOCKS = [
    Calendar(ZoneInfo(name)) for name in ("America/Chicago", "Europe/Berlin", "Australia/Sydney")
]


@lru_cache(maxsize=1024)
def _changes_on(day: int) -> tuple[tuple[int, int], ...]:
    hours = range(day * DAY, (day + 1) * DAY + 1, HOUR)
    changes = []
    for clock in CHANGING_CLOCKS:
        ahead = [clock.minute(PLAIN.moment(hour)) - hour for hour in hours]
        if ahead[0] != ahead[-1]:
            changes.append((hours[ahead.index(ahead[-1])], ahead[-1] - ahead[0]))
    return tuple(changes)


def moved(minutes: list[int], changed_at: int, shift: int) -> list[int]:
    """As they would have been, had a clock that changed always been as it is now."""
    return sorted(minute - shift if minute < changed_at else minute for minute in minutes)


def is_plausible(at: datetime) -> bool:
    return 1970 < at.year < 4000


def day_of(minute: int) -> date:
    return EPOCH.date() + timedelta(days=minute // DAY)


def weekday(minute: int) -> int:
    return (minute // DAY + 3) % 7


def is_weekend(minute: int) -> bool:
    return weekday(minute) >= 5


def time_of_day(minute: int) -> str:
    return f"{minute % DAY // HOUR:02}:{minute % HOUR:02}"
