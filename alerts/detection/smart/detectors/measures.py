"""Hands each measure of a batch to the detectors that read it."""

from math import inf

from . import drift, episodes, latency_pattern, latency_threshold
from .loads import Calendar
from .records import LARGEST_VALUE, AnomalyType, Band, Breach, Judgement, Point, Sample
from .rows import judge_rows
from .settings import DetectorSettings
from .state import EntityState


def judge_sample(
    state: EntityState,
    settings: DetectorSettings,
    calendar: Calendar,
    sample: Sample,
    at: float,
    outcome: Judgement,
    chart: bool,
) -> None:
    """A measure is skipped if it is missing, impossible, or no newer than the last of its kind."""
    rows, latency_ms = sample.rows, sample.latency_ms
    source_rows, target_rows = sample.source_rows, sample.target_rows
    rows_band = latency_band = None

    if rows is not None and 0 <= rows <= LARGEST_VALUE and at > state.get("rows_at", -inf):
        rows_band = judge_rows(state, settings, calendar, rows, at, outcome)
        state["rows_at"] = at
    else:
        rows = None

    if latency_ms is not None and 0 <= latency_ms <= LARGEST_VALUE and at > state.get("latency_at", -inf):
        idle = sample.rows == 0 and latency_ms == 0
        latency_band = _judge_latency(state, settings, latency_ms, idle, at, outcome, chart)
        state["latency_at"] = at
    else:
        latency_ms = None

    if (
        source_rows is not None
        and target_rows is not None
        and settings.drift_enabled
        and 0 <= source_rows <= LARGEST_VALUE
        and 0 <= target_rows <= LARGEST_VALUE
        and at > state.get("counts_at", -inf)
    ):
        breach = drift.judge(settings, source_rows, target_rows)
        if breach or state["episodes"]:
            _record(state, settings, AnomalyType.ROW_COUNT_DRIFT, breach, at, outcome)
        state["counts_at"] = at

    if chart and (rows is not None or latency_ms is not None):
        outcome.points.append(Point(episodes.moment(at), rows, rows_band, latency_ms, latency_band))


def _judge_latency(
    state: EntityState,
    settings: DetectorSettings,
    latency_ms: float,
    idle: bool,
    at: float,
    outcome: Judgement,
    chart: bool,
) -> Band | None:
    band = None
    if settings.latency_threshold_enabled:
        breach = latency_threshold.judge(settings, latency_ms)
        if breach or state["episodes"]:
            _record(state, settings, AnomalyType.LATENCY_THRESHOLD, breach, at, outcome)
    if settings.latency_pattern_enabled:
        if "latency" not in state:
            state["latency"] = latency_pattern.start()
        pattern = state["latency"]
        if chart:
            band = latency_pattern.band(pattern, settings, at)
        keep_level = episodes.is_waiting(state, AnomalyType.LATENCY_PATTERN)
        breach = latency_pattern.observe(pattern, settings, latency_ms, at, idle, keep_level)
        # A spike that has eased but is still raised has not recovered.
        if breach or (state["episodes"] and "rise" not in pattern):
            _record(state, settings, AnomalyType.LATENCY_PATTERN, breach, at, outcome)
    return band


def _record(
    state: EntityState,
    settings: DetectorSettings,
    kind: AnomalyType,
    breach: Breach | None,
    at: float,
    outcome: Judgement,
) -> None:
    if breach:
        episodes.record_breach(state, settings, kind, breach, at, outcome)
    else:
        episodes.record_calm(state, kind, at, outcome)
