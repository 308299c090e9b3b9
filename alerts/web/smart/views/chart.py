"""What `chart.js` draws: values, the expected band and alerts. Times are Unix milliseconds."""

from collections.abc import Sequence
from datetime import datetime
from math import ceil
from operator import itemgetter
from typing import Any, NamedTuple

from alerts.detection.smart.detectors import AnomalyType, Band, Point

MOST_POINTS = 1_000
_ABOUT_LATENCY = (AnomalyType.LATENCY_THRESHOLD, AnomalyType.LATENCY_PATTERN)

Drawn = tuple[int, float, float | None, float | None]  # time, value, and the band's two edges


class Mark(NamedTuple):
    at: datetime
    type: str
    severity: str
    message: str


def charts_of(points: Sequence[Point], marks: Sequence[Mark]) -> list[dict[str, Any]]:
    """One for throughput and one for latency, if there are such values, on the same times."""
    rows = [_drawn(p.at, p.rows, p.rows_band) for p in points if p.rows is not None]
    latency = [_drawn(p.at, p.latency_ms, p.latency_band) for p in points if p.latency_ms is not None]
    series = [("Throughput", "rows", rows), ("Latency", "ms", latency)]
    charts: list[dict[str, Any]] = [
        {"title": title, "unit": unit, "points": _thinned(drawn), "marks": []}
        for title, unit, drawn in series
        if drawn
    ]
    if charts:
        shown = sorted(mark for mark in marks if mark.at >= points[0].at)[-MOST_POINTS:]
        for mark in shown:
            chart = charts[-1 if mark.type in _ABOUT_LATENCY else 0]
            chart["marks"].append({**mark._asdict(), "at": _milliseconds(mark.at)})
        span = [points[0].at, max([points[-1].at, *(mark.at for mark in shown)])]
        for chart in charts:
            chart["span"] = list(map(_milliseconds, span))
    return charts


def _drawn(at: datetime, value: float, band: Band | None) -> Drawn:
    return _milliseconds(at), value, band.low if band else None, band.high if band else None


def _milliseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def _thinned(drawn: list[Drawn]) -> list[Drawn]:
    """The lowest and the highest of each bucket, so that no spike is lost."""
    size = ceil(2 * len(drawn) / MOST_POINTS)
    if size <= 2:
        return drawn
    buckets = (drawn[first : first + size] for first in range(0, len(drawn), size))
    kept = {pick(bucket, key=itemgetter(1)) for bucket in buckets for pick in (min, max)}
    return sorted(kept, key=itemgetter(0))
