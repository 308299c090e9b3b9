from collections.abc import Iterator
from datetime import datetime, timedelta

from prometheus_client import Metric

from alerts.common.environments import PRODUCTION
from alerts.common.gauges import Reading, gauges
from alerts.detection.expectations.models import Expectation
from alerts.facts.workflows.models import RunStatus

_MEANINGS = {
    "paused": "1 if nothing is expected for now",
    "grace_seconds": "How late a run may start",
    "late_seconds": "How long ago the awaited run was due; negative before that",
    "longest_seconds": "The longest that a run may take",
    "shortest_seconds": "The shortest that a successful run may take",
    "duration_seconds": "How long the latest run took, or has taken so far",
}


def expectation_gauges(now: datetime) -> Iterator[Metric]:
    expectations = Expectation.objects.filter(asset__environment=PRODUCTION)
    expectations = expectations.select_related("asset__latest__run").defer("asset__latest__run__error")
    readings = (_reading(expected, now) for expected in expectations)
    return gauges("tocsin_workflow", _MEANINGS, ("workflow", "source", "type"), readings)


def _reading(expected: Expectation, now: datetime) -> Reading:
    asset, due = expected.asset, expected.next_due()
    run = asset.latest.run if hasattr(asset, "latest") else None
    end = run and (now if run.status == RunStatus.RUNNING else run.ended_at)
    lengths: dict[str, timedelta | None] = {
        "grace_seconds": expected.grace if due else None,
        "late_seconds": now - due if due else None,
        "longest_seconds": expected.longest,
        "shortest_seconds": expected.shortest,
        "duration_seconds": end - run.started_at if run and run.started_at and end else None,
    }
    seconds = {name: length.total_seconds() for name, length in lengths.items() if length is not None}
    paused = expected.is_suspended or expected.declared_paused
    return (asset.name, asset.source, asset.type), {"paused": paused, **seconds}
