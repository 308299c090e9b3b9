"""A period, and what is said of it."""

from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from pydantic import BaseModel

LENGTHS = (7, 30, 90)  # the periods on offer, in days
_LONGEST_COMPARED = 30  # history is not kept for long enough to have the 90 days before


class Period(NamedTuple):
    """Calendar days in the zone of `end`. The last is cut short unless `end` is a midnight."""

    end: datetime
    days: int

    @property
    def dates(self) -> list[date]:
        last = (self.end - timedelta.resolution).date()
        return [last - timedelta(days=back) for back in reversed(range(self.days))]

    @property
    def start(self) -> datetime:
        return midnight(self.dates[0], self.end.tzinfo)

    @property
    def before(self) -> "Period | None":
        """It is cut short at the same time of day, so that the two can be compared."""
        earlier = Period(self.end - timedelta(days=self.days), self.days)
        return earlier if self.days <= _LONGEST_COMPARED else None

    @property
    def read_from(self) -> datetime:
        return (self.before or self).start


def midnight(day: date, zone: tzinfo | None) -> datetime:
    return datetime.combine(day, time(), zone)


class Summary(NamedTuple):
    by_severity: dict[str, int]
    acknowledged: int
    recovered: int
    # Medians, so that one incident forgotten over a weekend does not hide the usual.
    to_acknowledge: timedelta | None
    to_recover: timedelta | None

    @property
    def incidents(self) -> int:
        return sum(self.by_severity.values())


class Woken(NamedTuple):
    user_id: int
    pages: int
    asset_id: int  # that most of them were about


class Noisy(NamedTuple):
    asset_id: int
    incidents: int
    answered: int  # of the incidents
    alerts: int
    last_alert_id: int
    last_kind: str


class Trends(BaseModel):
    at: datetime
    whole: Summary
    before: Summary | None
    days: dict[date, Summary]
    woken: list[Woken]
    pages_before: int | None
    noisiest: list[Noisy]

    @property
    def pages(self) -> int:
        return sum(person.pages for person in self.woken)
