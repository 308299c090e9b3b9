"""The target's row count against the source's."""

from .records import Breach
from .settings import DetectorSettings
from .wording import number


def percent_apart(source_rows: float, target_rows: float) -> float:
    difference = abs(source_rows - target_rows)
    return difference * 100 / source_rows if source_rows >= 1 else 100 * bool(difference)


def judge(settings: DetectorSettings, source_rows: float, target_rows: float) -> Breach | None:
    difference = abs(source_rows - target_rows)
    if difference * 100 <= settings.drift_percent * source_rows:
        return None
    percent = percent_apart(source_rows, target_rows)
    return Breach(
        "warning",
        f"The source has {number(source_rows)} rows and the target {number(target_rows)}: they differ by "
        f"{number(percent)} %, and {number(settings.drift_percent)} % is allowed.",
        {
            "source_rows": source_rows,
            "target_rows": target_rows,
            "drift_percent": percent,
            "threshold_percent": settings.drift_percent,
        },
        "up" if target_rows > source_rows else "down",
    )
