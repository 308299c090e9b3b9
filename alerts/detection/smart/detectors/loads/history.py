"""What is remembered of a series' loads, and which of them share a place in the week."""

from bisect import bisect_left
from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise
from statistics import median_high
from typing import NotRequired, TypedDict

from ..packing import pack, unpack
from ..records import Direction
from .calendar import DAY, HOUR, WEEK, Calendar

CLOSEST = 40  # minutes between two loads that are both remembered
WEEKS = 12
MOST = 520  # three weeks of hourly loads
FEWEST = 24
ERRORS_KEPT = 150
DAILY = 20 * HOUR  # loads at least this far apart are placed by their day alone
EARLIEST = 8 * HOUR  # before its usual time, for a daily load; any sooner, and it is the day before's, late

ORDINARY, LEFT_OUT, ACCEPTED = ".", "x", "a"


class Run(TypedDict):
    """Loads in a row on one side of the band."""

    direction: Direction
    since: int
    error: float  # of the latest
    empty: bool  # the latest was
    owed: NotRequired[float]  # the rows that they lacked, which the next load may bring
    expected: NotRequired[bool]  # someone said so, or it is the way back from a drop


class History(TypedDict, total=False):
    zone: str
    last: float  # Unix seconds; other times are minutes by the wall clock
    times: str  # these three have an item for each load
    values: str
    marks: str
    errors: str  # the latest distances from the forecast, on the series' scale
    crowded: int  # the latest load that came too soon after another to be remembered
    run: Run
    drop: list[float]  # [time, depth] of a drop that became the new normal
    dates: list[list[float]]  # [day, error] of the days that stood out, for over a year


def surplus(times: list[int], span: int) -> int:
    """How many of the oldest loads to forget."""
    too_old = min(bisect_left(times, times[-1] - span), len(times) - FEWEST)
    return max(too_old, len(times) - MOST, 0)


class Past:
    """The loads of a `History`, unpacked. They are referred to by position."""

    def __init__(self, state: History, calendar: Calendar) -> None:
        self.zone = calendar.zone.key
        self.times: list[int] = unpack("i", state.get("times", ""))
        self.values: list[float] = unpack("f", state.get("values", ""))
        self.errors: list[float] = unpack("f", state.get("errors", ""))
        self.marks = list(state.get("marks", ""))
        if state.get("zone", self.zone) != self.zone:
            self.times = calendar.moved_from(state["zone"], self.times)
        gaps = [later - earlier for earlier, later in pairwise(self.times[-16:])]
        self.gap = median_high(gaps) if gaps else DAY
        self.is_daily = self.gap >= DAILY
        self._usual_time = _middle_of_day(self.times[-7:]) if self.is_daily else 0

    def save(self, state: History) -> None:
        first = surplus(self.times, WEEKS * WEEK + DAY) if self.times else 0
        state["zone"] = self.zone
        state["times"] = pack("i", self.times[first:])
        state["values"] = pack("f", self.values[first:])
        state["errors"] = pack("f", self.errors[-ERRORS_KEPT:])
        state["marks"] = "".join(self.marks[first:])

    def add(self, time: int, value: float, error: float | None, mark: str) -> None:
        self.times.append(time)
        self.values.append(value)
        self.marks.append(mark)
        if error is not None:
            self.errors.append(abs(error))

    def mark(self, positions: Iterable[int], mark: str) -> None:
        for position in positions:
            self.marks[position] = mark

    def since(self, time: int) -> range:
        return range(bisect_left(self.times, time), len(self.times))

    def age(self, time: int) -> int:
        """Since the first load that can be learnt from."""
        marked = zip(self.times, self.marks, strict=True)
        return next((time - then for then, mark in marked if mark != LEFT_OUT), 0)

    def slot(self, time: int) -> int:
        """When a load at that time was meant to come, as far as can be told."""
        if not self.is_daily:
            return time
        return time - (time - self._usual_time + EARLIEST) % DAY + EARLIEST

    def peer(self, time: int, lag: int, *, left_out: bool = False) -> int | None:
        """The load that had this time's place `lag` earlier, among the ordinary ones or among the others."""
        if self.is_daily:
            begin = self.slot(time) - EARLIEST - lag
            end = begin + DAY
        else:
            begin, end = time - lag - self.gap // 2, time - lag + self.gap // 2 + 1
        times, found = self.times, None
        for position in range(bisect_left(times, begin), bisect_left(times, end)):
            if (self.marks[position] == LEFT_OUT) == left_out and (
                found is None or abs(times[position] + lag - time) < abs(times[found] + lag - time)
            ):
                found = position
        return found

    def peers(self, time: int, lags: Iterable[int], *, left_out: bool = False) -> dict[int, int]:
        """By lag."""
        oldest = time - self.times[0] + DAY if self.times else 0
        found = ((lag, self.peer(time, lag, left_out=left_out)) for lag in lags if lag <= oldest)
        return {lag: position for lag, position in found if position is not None}


def rewind(state: History, at: datetime, calendar: Calendar) -> None:
    """Forget the loads from this time on: a clock that was ahead dated them, so true ones look late."""
    past = Past(state, calendar)
    first = past.since(calendar.minute(at)).start
    del past.times[first:], past.values[first:], past.marks[first:]
    past.save(state)
    state["last"] = 0
    state.pop("run", None)


def _middle_of_day(times: list[int]) -> int:
    """The time of day nearest to all the others, round the clock."""

    def distance(one: int) -> int:
        return sum(abs((other - one + DAY // 2) % DAY - DAY // 2) for other in times)

    return min(times, key=distance, default=0) % DAY
