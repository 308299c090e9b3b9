"""Every threshold in force, and the values that they are held against."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import orjson
from prometheus_client import Metric

from alerts.common.environments import PRODUCTION
from alerts.common.gauges import Reading, gauges
from alerts.detection.smart.detectors import DetectorSettings, PatternStatus, Sensitivity
from alerts.detection.smart.detectors.clocks import last_heard
from alerts.detection.smart.detectors.drift import percent_apart
from alerts.detection.smart.detectors.stall import allowed_silence
from alerts.detection.smart.models import MEASURES, Entity, Pattern, SmartSettings
from alerts.detection.smart.policy import global_policy, policies_of
from alerts.facts.catalog.environments import in_environment
from alerts.facts.catalog.models import Asset

PIPELINE_LABELS = ("pipeline", "source", "type")
_SETTINGS = {
    name: name.replace("_minutes", "_seconds")
    for name in DetectorSettings.model_fields
    if name != "seasonal_timezone"
}
_OBSERVED = {
    "status": "0 healthy, 1 warning, 2 critical, 3 error",
    "rows": "Rows in the latest batch",
    "rows_low": "The fewest rows that the next batch may have",
    "rows_high": "The most rows that the next batch may have",
    "latency_seconds": "Latency of the latest batch",
    "latency_baseline_seconds": "The rolling baseline of latency",
    "latency_spike_seconds": "The latency over which the next batch is a spike",
    "drift_percent": "How far the target's row count is from the source's",
    "silence_seconds": "Time since the latest batch",
    "silence_limit_seconds": "The silence over which it has stalled",
}


def threshold_gauges(now: datetime) -> Iterator[Metric]:
    ids = {*Entity.objects.values_list("asset", flat=True).distinct()}
    ids |= {*SmartSettings.objects.exclude(asset=None).values_list("asset", flat=True)}
    policies = policies_of(ids)
    pipelines = (
        Asset.objects.of_environment().filter(id__among=ids).values_list("id", "name", "source", "type")
    )
    meanings = {
        gauge: str(DetectorSettings.model_fields[name].title).replace("minutes", "seconds")
        for name, gauge in _SETTINGS.items()
    } | {"sensitivity": "Sensitivity: 0 low, 1 normal, 2 high"}
    yield from gauges("tocsin_smart_global", meanings, (), [((), _numbers(global_policy().settings))])
    readings = ((labels, _numbers(policies[pk].settings)) for pk, *labels in pipelines)
    yield from gauges("tocsin_smart", meanings, PIPELINE_LABELS, readings)


def _numbers(settings: DetectorSettings) -> dict[str, float]:
    values: dict[str, Any] = {**dict(settings), "sensitivity": list(Sensitivity).index(settings.sensitivity)}
    return {gauge: values[name] * (1 if gauge == name else 60) for name, gauge in _SETTINGS.items()}


def entity_gauges(now: datetime) -> Iterator[Metric]:
    return gauges("tocsin_entity", _OBSERVED, (*PIPELINE_LABELS, "entity"), _readings(now))


def _readings(now: datetime) -> Iterator[Reading]:
    labels = [f"entity__{name}" for name in ("asset__name", "asset__source", "asset__type", "key")]
    monitored = Pattern.objects.filter(in_environment(PRODUCTION, "entity__asset"), monitored=True)
    monitored = monitored.with_shown_status()
    fields = ("shown_status", "state", "entity__asset", "entity__name", *MEASURES, *labels)
    found = list(monitored.values_list(*fields, named=True))
    policies = policies_of({row.entity__asset for row in found})
    for row in found:
        engine = policies[row.entity__asset].engine_for(row.entity__key, row.entity__name)
        learnt, source, target = orjson.loads(row.state), row.source_rows, row.target_rows
        band, latency = engine.bands(learnt, now)
        heard_at = last_heard(learnt) if "last_batch" in learnt else None
        yield (
            [getattr(row, label) for label in labels],
            {
                "status": list(PatternStatus).index(row.shown_status),
                "rows": row.rows,
                "rows_low": band and band.low,
                "rows_high": band and band.high,
                "latency_seconds": row.latency_ms and row.latency_ms / 1000,
                "latency_baseline_seconds": latency and latency.expected / 1000,
                "latency_spike_seconds": latency and latency.high / 1000,
                "drift_percent": None if source is None or target is None else percent_apart(source, target),
                "silence_seconds": heard_at and now.timestamp() - heard_at,
                "silence_limit_seconds": heard_at
                and allowed_silence(learnt, engine.settings, engine.holidays, heard_at),
            },
        )
