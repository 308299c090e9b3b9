"""Days that stand out every year or month, such as a holiday that nobody listed, or the month's close."""

from calendar import monthrange
from collections.abc import Callable
from datetime import date

from .calendar import DAY, day_of

MEMORY = 2 * 366 + 7  # days
KEPT = 100

Dates = list[list[float]]  # [day, error], oldest first


def remember(dates: Dates, minute: int, error: float) -> Dates:
    day = minute // DAY
    kept = [one for one in dates if 0 < day - one[0] <= MEMORY]
    if len(kept) >= KEPT:
        kept.remove(min(kept, key=lambda one: abs(one[1])))
    return [*kept, [day, round(error, 2)]]


def recurs(dates: Dates, minute: int, error: float, tolerance: float) -> bool:
    """Whether this day stood out by about as much in an earlier year, or in both of the last two months."""
    today = day_of(minute)
    alike = [day_of(int(day) * DAY) for day, earlier in dates if abs(earlier - error) <= tolerance]
    for place in PLACES:
        months_ago = {
            12 * (today.year - day.year) + today.month - day.month
            for day in alike
            if place(day) == place(today)
        }
        if months_ago & {12, 24} or months_ago >= {1, 2}:
            return True
    return False


def _days_left(day: date) -> int:
    return monthrange(day.year, day.month)[1] - day.day


# The ways to name a day of the month: the 4th, the last, the fourth Thursday, the last Monday.
PLACES: tuple[Callable[[date], object], ...] = (
    lambda day: day.day,
    lambda day: _days_left(day) == 0 or day,
    lambda day: (day.weekday(), (day.day - 1) // 7),
    lambda day: (day.weekday(), _days_left(day) < 7 or day),
)
