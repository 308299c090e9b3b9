"""Latency against a fixed limit."""

from .records import Breach
from .settings import DetectorSettings
from .wording import duration


def judge(settings: DetectorSettings, latency_ms: float) -> Breach | None:
    threshold_ms = settings.latency_threshold_minutes * 60_000
    if latency_ms <= threshold_ms:
        return None
    critical = latency_ms >= threshold_ms * settings.latency_critical_multiple
    return Breach(
        "critical" if critical else "warning",
        f"Latency is {duration(latency_ms / 1000)}, over the threshold of {duration(threshold_ms / 1000)}.",
        {"latency_ms": latency_ms, "threshold_ms": threshold_ms},
    )
