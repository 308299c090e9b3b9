"""An entity's latest measures against the limits that people set."""

from datetime import datetime

from alerts.common.alert_window import is_history
from alerts.detection.smart.detectors import AnomalyType, Judgement, drift, episodes, latency_threshold, stall
from alerts.detection.smart.detectors.clocks import last_heard
from alerts.detection.smart.detectors.latency_pattern import SMALLEST_BASELINE_MS
from alerts.detection.smart.detectors.records import Breach
from alerts.detection.smart.patterns import Watched, standing_episodes


def verdicts(entity: Watched) -> dict[AnomalyType, Breach | None]:
    """Of each fixed limit that is switched on and has had its measure."""
    settings, (_, latency_ms, source_rows, target_rows) = entity.engine.settings, entity.measures
    found = {}
    if settings.enabled and settings.latency_threshold_enabled and latency_ms is not None:
        found[AnomalyType.LATENCY_THRESHOLD] = latency_threshold.judge(settings, latency_ms)
    if settings.enabled and settings.drift_enabled and source_rows is not None and target_rows is not None:
        found[AnomalyType.ROW_COUNT_DRIFT] = drift.judge(settings, source_rows, target_rows)
    return found


def follow_limits(entity: Watched, now: datetime) -> None:
    """After a change of settings, so that its status need not wait for a batch."""
    state, clock, outcome = entity.state, now.timestamp(), Judgement()
    for kind, breach in verdicts(entity).items():
        episode = state["episodes"].get(kind)
        if not breach:
            episodes.record_calm(state, kind, clock, outcome)
        elif episode:
            episode["severity"] = breach.severity  # the next batch tells of a graver one
        elif not is_history(episodes.moment(state.get("last_batch", 0)), now, None):
            episodes.record_breach(state, entity.engine.settings, kind, breach, clock, outcome)
    for kind, is_over in ((AnomalyType.STALL, _may_be_silent), (AnomalyType.LATENCY_PATTERN, _is_level)):
        if kind in standing_episodes(state) and is_over(entity, clock):
            episodes.end(state, kind, clock, outcome)
    entity.events += outcome.events


def _may_be_silent(entity: Watched, clock: float) -> bool:
    engine, since = entity.engine, last_heard(entity.state)
    return clock - since <= stall.allowed_silence(entity.state, engine.settings, engine.holidays, since)


def _is_level(entity: Watched, clock: float) -> bool:
    settings, (_, latency_ms, *_) = entity.engine.settings, entity.measures
    multiple = min(settings.latency_sustained_multiple, settings.latency_spike_multiple)
    baseline = max(entity.state["latency"]["baseline"], SMALLEST_BASELINE_MS)
    return latency_ms is not None and latency_ms <= multiple * baseline
