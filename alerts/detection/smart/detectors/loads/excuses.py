"""Why a load outside its band may be no news all the same."""

from copy import copy
from dataclasses import dataclass

from ..records import Band, Direction
from . import dates
from .calendar import DAY, HOUR, WEEK, Calendar, moved
from .forecast import WEEKLY, Forecast, forecast
from .history import CLOSEST, History, Past

DAYS_OF_A_HABIT = 3
WEEKS_OF_A_HABIT = 2
ALIKE = 0.6  # of the band's width
DROP_MEMORY = 4 * WEEK


@dataclass(frozen=True)
class Stray:
    """A load outside its band, and all that is known around it."""

    state: History
    past: Past
    calendar: Calendar
    time: int
    value: float
    is_count: bool
    widening: float
    usual: Forecast
    band: Band
    direction: Direction

    @property
    def error(self) -> float:
        return self.usual.scale.place(self.value) - self.usual.place

    @property
    def is_empty(self) -> bool:
        return self.is_count and not self.value

    def goes_on_as_expected(self) -> bool:
        run = self.state.get("run")
        if not run or not run.get("expected") or run["direction"] != self.direction:
            return False
        return run["empty"] if self.is_empty else abs(self.error) <= abs(run["error"]) + self.usual.width

    def climbs_back(self) -> bool:
        dropped_at, depth = self.state.get("drop", (-DROP_MEMORY, 0))
        return self.time - dropped_at < DROP_MEMORY and 0 < self.error <= depth + self.usual.width

    def catches_up(self) -> bool:
        """It may bring the rows of loads that were short, or did not come."""
        if not self.is_count or self.direction == "down":
            return False
        past, scale = self.past, self.usual.scale
        owed = self.state["run"].get("owed", 0) if "run" in self.state else 0
        half_gap = min(past.gap, DAY) // 2
        missed = past.since(past.times[-1] + half_gap - WEEK)
        owed += sum(past.values[one] for one in missed if past.times[one] < self.time - half_gap - WEEK)
        return (
            self.value <= scale.value(scale.place(self.band.expected + owed) + self.usual.width) and owed > 0
        )

    def weekly_habit(self) -> list[int]:
        return self._repeats(WEEKLY[:WEEKS_OF_A_HABIT])

    def is_daily_habit(self) -> bool:
        return not self.past.is_daily and bool(self._repeats(range(DAY, DAYS_OF_A_HABIT * DAY + 1, DAY)))

    def _repeats(self, lags: range) -> list[int]:
        """The strays at each of these lags, if all were like this one. A run that goes on is no habit."""
        found = list(self.past.peers(self.time, lags, left_out=True).values())
        if "run" in self.state or len(found) < len(lags):
            return []
        place = self.usual.scale.place
        for value in (self.past.values[position] for position in found):
            if bool(value) != bool(self.value) or abs(place(value) - place(self.value)) > self.usual.width:
                return []
        return found

    def is_special_date(self) -> bool:
        if self.is_empty or not self.past.is_daily:
            return False
        slot = self.past.slot(self.time)
        return dates.recurs(self.state.get("dates", []), slot, self.error, ALIKE * self.usual.width)

    def fits_nearby(self) -> bool:
        """Of frequent loads only some are remembered, so a peer may lie across a step in the day's shape."""
        is_crowded = self.time - self.state.get("crowded", -WEEK) < WEEK and self.past.gap <= 2 * CLOSEST
        return is_crowded and any(self._fits(self.past, self.time + shift) for shift in (-CLOSEST, CLOSEST))

    def fits_another_clock(self) -> bool:
        if self.past.gap > 3 * HOUR:
            return False
        for change in self.calendar.changes_elsewhere(self.past.times[0], self.time):
            past = copy(self.past)
            past.times = moved(past.times, *change)
            if self._fits(past, self.time):
                return True
        return False

    def _fits(self, past: Past, time: int) -> bool:
        other = forecast(past, time, self.is_count, self.widening)
        return bool(other and other.band and other.band.low <= self.value <= other.band.high)
