"""Throughput against the same hour of earlier days, by modified Z-score."""

from datetime import datetime
from math import isnan, nan
from statistics import median
from typing import Any

from .packing import pack, unpack
from .records import Band, Breach
from .sensitivity import SMALLEST_CHANGE, WIDENING, doubt
from .settings import DetectorSettings, Sensitivity
from .wording import outside_band

DAYS_KEPT = 7
QUARTERS_PER_DAY = 96
MAD_PER_SIGMA = 0.6745

# By hour of the day: a day since the calendar began, and from then on the rows of each quarter's first batch,
# four to a day. The first release stored a list of [quarter of an hour since the calendar began, rows].
History = dict[str, list[Any]]


def observe(
    history: History, settings: DetectorSettings, rows: float, at: datetime
) -> tuple[Band | None, Breach | None]:
    local = at.astimezone(settings.seasonal_timezone)
    midnight = local.toordinal() * QUARTERS_PER_DAY
    quarter = midnight + local.hour * 4 + local.minute // 15
    oldest = midnight - max(DAYS_KEPT, settings.seasonal_min_days) * QUARTERS_PER_DAY

    kept = [(when, value) for when, value in _quarters(history, local.hour) if when >= oldest]
    earlier = [(when, value) for when, value in kept if when < midnight]
    if all(quarter > when for when, _ in kept):
        history[str(local.hour)] = _packed([*kept, (quarter, rows)])
    if len({when // QUARTERS_PER_DAY for when, _ in earlier}) < settings.seasonal_min_days:
        return None, None

    middle = median(value for _, value in earlier)
    mad = median(abs(value - middle) for _, value in earlier)
    width = settings.seasonal_z_score * mad / MAD_PER_SIGMA
    if settings.sensitivity is not Sensitivity.HIGH:
        width *= doubt(len(earlier))
    width = WIDENING[settings.sensitivity] * max(width, SMALLEST_CHANGE[settings.sensitivity] * middle)
    band = Band(max(middle - width, 0.0), middle, middle + width)
    if band.low <= rows <= band.high:
        return band, None
    score = {"z_score": MAD_PER_SIGMA * (rows - middle) / mad} if mad > 1e-9 else {}
    reason = f"that is usual in the hour from {local.hour:02}:00 {settings.seasonal_timezone.key}"
    return band, outside_band(rows, band, reason, mad=mad, **score)


def _quarters(history: History, hour: int) -> list[tuple[int, float]]:
    match history.get(str(hour), []):
        case [first_day, str(packed)]:
            return [
                ((first_day + index // 4) * QUARTERS_PER_DAY + hour * 4 + index % 4, rows)
                for index, rows in enumerate(unpack("f", packed))
                if not isnan(rows)
            ]
        case pairs:
            return pairs


def _packed(quarters: list[tuple[int, float]]) -> list[Any]:
    first_day = quarters[0][0] // QUARTERS_PER_DAY
    places = {(when // QUARTERS_PER_DAY - first_day) * 4 + when % 4: rows for when, rows in quarters}
    return [first_day, pack("f", [places.get(index, nan) for index in range(max(places) + 1)])]
