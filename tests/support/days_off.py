"""Holidays around the days on which clocks change, for property tests."""

from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from hypothesis import strategies as st

from deliveries.days_off import DaysOff
from deliveries.windows import HolidayWindow

CHANGES = [
    ("Europe/Rome", date(2027, 3, 28)),
    ("Europe/Rome", date(2027, 10, 31)),
    ("America/Los_Angeles", date(2027, 11, 7)),
    ("America/Havana", date(2027, 3, 14)),  # no midnight
    ("America/Havana", date(2027, 11, 7)),  # two
    ("America/Santiago", date(2027, 4, 4)),  # back into the day before
    ("Australia/Lord_Howe", date(2027, 10, 3)),  # by half an hour
    ("Pacific/Kiritimati", date(2028, 1, 1)),  # none, but 14 hours ahead and a new year
]


class Scene(NamedTuple):
    zone: ZoneInfo
    dates: frozenset[date]
    moment: datetime  # on a quarter of an hour

    @property
    def holidays(self):
        return HolidayWindow(DaysOff(dates=self.dates), self.zone)

    def is_off(self, moment):
        return moment.astimezone(self.zone).date() in self.dates


@st.composite
def days_near_a_clock_change(draw):
    zone, day = draw(st.sampled_from(CHANGES))
    dates = frozenset(day + timedelta(days=n) for n in range(-2, 3) if draw(st.booleans()))
    moment = datetime.combine(day, time(), UTC) + timedelta(minutes=15 * draw(st.integers(-250, 150)))
    return Scene(ZoneInfo(zone), dates, moment)
