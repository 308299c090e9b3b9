"""A load beside its band, in words."""

from math import ceil, floor, log10

from ..records import Band
from ..wording import number
from .calendar import HOUR, WEEKDAYS, time_of_day, weekday
from .forecast import Basis
from .history import Past


def amount(value: float, unit: str) -> str:
    return f"{number(value)} {unit.removesuffix('s') if value == 1 else unit}".rstrip()


def comparison(band: Band, unit: str, basis: Basis, past: Past, time: int) -> str:
    """Such as "Tuesdays usually have 9,000 to 11,000"."""
    hour = f"around {time_of_day((time + HOUR // 2) // HOUR * HOUR)}"
    if basis == "weekday":
        days = f"{WEEKDAYS[weekday(past.slot(time))]}s"
        subject = days if past.is_daily else f"{days} {hour}"
    else:
        subject = "loads" if past.is_daily or basis == "latest" else f"loads {hour}"
    is_whole = bool(unit) and (band.high >= 10 or all(value.is_integer() for value in past.values[-20:]))
    low, high = _rounded(band, is_whole)
    return f"{subject} usually have {low}" + (f" to {high}" if high != low else "")


def _rounded(band: Band, whole: bool) -> tuple[str, str]:
    """To round numbers, inwards, so that a value outside the band is outside what is said too."""
    if band.high <= band.low:
        return number(band.low), number(band.high)
    whole = whole and ceil(band.low) <= band.high
    ends = []
    for end, inwards in ((band.low, ceil), (band.high, floor)):
        step = 10.0 ** floor(log10(min(band.high - band.low, abs(end) or 1) / 5))
        step = max(step, 1) if whole else step
        ends.append(number(inwards(round(end / step, 6)) * step))
    return ends[0], ends[1]
