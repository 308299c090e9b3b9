"""Whether a load holds what loads at that time of the week usually do."""

from datetime import datetime
from statistics import median
from typing import NamedTuple

from ..records import Band, Direction
from ..wording import number
from .calendar import DAY, PLAIN, WEEK, WEEKDAYS, Calendar, weekday
from .history import History, surplus

WEEKS = 8
SMALLEST_CHANGE = 0.25


class Verdict(NamedTuple):
    band: Band | None
    direction: Direction | None
    is_news: bool
    sentence: str

    @property
    def is_normal(self) -> bool:
        return self.band is not None and self.direction is None


def expect(
    state: History, at: datetime, calendar: Calendar = PLAIN, *, unit: str = "rows", widening: float = 1
) -> Band | None:
    minute = calendar.minute(at)
    loads = zip(state.get("times", ()), state.get("values", ()), strict=True)
    peers = [
        value for time, value in loads if time < minute - DAY and (minute - time + DAY // 2) % WEEK < DAY
    ]
    if len(peers) < 2 or calendar.is_holiday(minute):
        return None
    usual = median(peers)
    width = abs(usual) * SMALLEST_CHANGE * widening
    return Band(usual - width, usual, usual + width)


def judge(
    state: History,
    at: datetime,
    value: float,
    calendar: Calendar = PLAIN,
    *,
    unit: str = "rows",
    widening: float = 1,
) -> Verdict:
    amount, minute = f"{number(value)} {unit}".strip(), calendar.minute(at)
    if at.timestamp() <= state.get("last", 0) or calendar.is_holiday(minute):
        return Verdict(None, None, False, amount)
    band = expect(state, at, calendar, unit=unit, widening=widening)
    times, values = [*state.get("times", ()), minute], [*state.get("values", ()), value]
    first = surplus(times, WEEKS * WEEK)
    state.update({"last": at.timestamp(), "times": times[first:], "values": values[first:]})
    if band is None:
        return Verdict(None, None, False, amount)
    direction: Direction | None = "down" if value < band.low else "up" if value > band.high else None
    is_news = direction not in (None, state.get("direction"))
    state["direction"] = direction
    usual = f"{WEEKDAYS[weekday(minute)]}s usually have {number(band.low)} to {number(band.high)}"
    return Verdict(band, direction, is_news, f"{amount}; {usual}")


def accept(state: History, at: datetime, calendar: Calendar = PLAIN) -> bool:
    state["direction"] = None
    return calendar.minute(at) in state.get("times", ())
