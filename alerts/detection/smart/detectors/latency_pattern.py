"""Latency against its own rolling baseline: a spike at once, or a smaller rise that lasts."""

from typing import NotRequired, TypedDict

from . import habits
from .records import Band, Breach
from .sensitivity import WIDENING
from .settings import DetectorSettings, Sensitivity
from .wording import duration, number

BASELINE_BATCHES = 20
SMALLEST_BASELINE_MS = 1.0
# A rise is the new normal once it has lasted both this many batches and this many windows.
NEW_LEVEL_BATCHES = 40
NEW_LEVEL_WINDOWS = 6


class Rise(TypedDict):
    since: float
    length: int
    mean: float
    peak: float  # in multiples of the baseline


class LatencyPattern(TypedDict):
    count: int
    baseline: float
    rise: NotRequired[Rise]
    spikes: habits.Swings


def start() -> LatencyPattern:
    return {"count": 0, "baseline": 0.0, "spikes": []}


def band(state: LatencyPattern, settings: DetectorSettings, at: float) -> Band | None:
    if state["count"] < settings.latency_min_batches:
        return None
    usual = max(state["baseline"], SMALLEST_BASELINE_MS)
    return Band(0.0, usual, usual * _spike_multiple(state, settings, at))


def observe(
    state: LatencyPattern,
    settings: DetectorSettings,
    latency_ms: float,
    at: float,
    idle: bool,
    keep_level: bool,
) -> Breach | None:
    """Judge a batch, then learn from it unless it is raised: a rise must not lift the baseline it is over."""
    usual = state["baseline"]
    ratio = latency_ms / (usual if usual > SMALLEST_BASELINE_MS else SMALLEST_BASELINE_MS)
    raised = ratio > settings.latency_sustained_multiple or ratio > settings.latency_spike_multiple
    if raised and state["count"] >= settings.latency_min_batches:
        return _follow_rise(state, settings, latency_ms, ratio, at, keep_level)
    if "rise" in state:
        _end_rise(state, at)
    if idle:  # nothing was carried, so nothing was timed
        return None
    count = state["count"] = state["count"] + 1
    state["baseline"] += (latency_ms - usual) / (count if count < BASELINE_BATCHES else BASELINE_BATCHES)
    return None


def _follow_rise(
    state: LatencyPattern,
    settings: DetectorSettings,
    latency_ms: float,
    ratio: float,
    at: float,
    keep_level: bool,
) -> Breach | None:
    rise = state.setdefault("rise", {"since": at, "length": 0, "mean": 0, "peak": 0})
    rise["length"] += 1
    rise["mean"] += (latency_ms - rise["mean"]) / min(rise["length"], BASELINE_BATCHES)
    rise["peak"] = max(rise["peak"], ratio)
    usual, lasted, window = latency_ms / ratio, at - rise["since"], settings.latency_window_minutes * 60
    sustained_multiple = settings.latency_sustained_multiple

    if rise["length"] >= NEW_LEVEL_BATCHES and lasted >= NEW_LEVEL_WINDOWS * window and not keep_level:
        state["baseline"] = rise["mean"]
        _end_rise(state, at)
    if ratio > _spike_multiple(state, settings, at):
        message = f"Latency jumped to {duration(latency_ms / 1000)}, {number(ratio)} times"
    elif lasted >= window and ratio > sustained_multiple:
        message = f"For {duration(lasted)}, latency has been over {number(sustained_multiple)} times"
    else:
        return None
    return Breach(
        "warning",
        f"{message} its baseline of {duration(usual / 1000)}.",
        {"latency_ms": latency_ms, "baseline_ms": usual, "ratio": ratio, "raised_seconds": lasted},
    )


def _end_rise(state: LatencyPattern, at: float) -> None:
    habits.remember(state["spikes"], state.pop("rise")["peak"], at)


def _spike_multiple(state: LatencyPattern, settings: DetectorSettings, at: float) -> float:
    if settings.sensitivity is Sensitivity.HIGH:
        return settings.latency_spike_multiple
    stated = settings.latency_spike_multiple * WIDENING[settings.sensitivity]
    return max(stated, habits.usual_size(state["spikes"], at))
