"""Throughput against the same hour of earlier days, by modified Z-score."""

from datetime import datetime
from statistics import median

from .records import Band, Breach
from .sensitivity import SMALLEST_CHANGE, WIDENING, doubt
from .settings import DetectorSettings, Sensitivity
from .wording import outside_band

DAYS_KEPT = 7
QUARTERS_PER_DAY = 96
MAD_PER_SIGMA = 0.6745

# By hour of the day: [quarter of an hour since the calendar began, rows] of each quarter's first batch.
History = dict[str, list[list[float]]]


def observe(
    history: History, settings: DetectorSettings, rows: float, at: datetime
) -> tuple[Band | None, Breach | None]:
    local = at.astimezone(settings.seasonal_timezone)
    midnight = local.toordinal() * QUARTERS_PER_DAY
    quarter = midnight + local.hour * 4 + local.minute // 15
    oldest = midnight - max(DAYS_KEPT, settings.seasonal_min_days) * QUARTERS_PER_DAY

    kept = [[when, value] for when, value in history.get(str(local.hour), ()) if when >= oldest]
    earlier = [(when, value) for when, value in kept if when < midnight]
    if all(quarter > when for when, _ in kept):
        history[str(local.hour)] = [*kept, [quarter, rows]]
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
