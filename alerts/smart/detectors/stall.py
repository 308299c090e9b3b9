"""No batch for too long. Times are Unix seconds."""

from .records import Breach
from .settings import DetectorSettings
from .wording import duration


def deadline(settings: DetectorSettings, last_batch: float, pipeline_start: float) -> float:
    return max(last_batch + settings.stall_minutes * 60, pipeline_start + settings.stall_grace_minutes * 60)


def breach(settings: DetectorSettings, last_batch: float, at: float) -> Breach:
    silence, allowed = at - last_batch, settings.stall_minutes * 60
    return Breach(
        "critical",
        f"No batch has arrived for {duration(silence)}; one is expected at least every {duration(allowed)}.",
        {"silent_seconds": silence, "threshold_seconds": allowed},
    )
