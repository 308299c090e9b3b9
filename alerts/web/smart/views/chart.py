"""An entity's batches and alerts, as charts."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from alerts.common.tones import tone
from alerts.detection.smart.detectors import AnomalyType, Band, Point
from alerts.web.charts import figures

ABOUT_LATENCY = (AnomalyType.LATENCY_THRESHOLD, AnomalyType.LATENCY_PATTERN)


class Mark(NamedTuple):
    at: datetime
    type: str
    severity: str
    message: str


def charts_of(
    points: Sequence[Point], marks: Sequence[Mark], marks_label: str = "Alert"
) -> list[figures.Line]:
    """One for throughput and one for latency, if there are such values, on the same times."""
    rows = [_drawn(p.at, p.rows, p.rows_band) for p in points if p.rows is not None]
    latency = [_drawn(p.at, p.latency_ms, p.latency_band, 1000) for p in points if p.latency_ms is not None]
    lines = [figures.Line("Throughput", rows, "rows"), figures.Line("Latency", latency, figures.SECONDS)]
    lines = [line for line in lines if line.points]
    if not lines:
        return []
    shown = [mark for mark in marks if mark.at >= points[0].at]
    span = points[0].at, max([points[-1].at, *(mark.at for mark in shown)])
    return [
        line._replace(
            span=span,
            marks_label=marks_label,
            marks=[
                figures.Mark(mark.at, mark.message, tone(mark.severity))
                for mark in shown
                if line is lines[-1 if mark.type in ABOUT_LATENCY else 0]
            ],
        )
        for line in lines
    ]


def _drawn(at: datetime, value: float, band: Band | None, per: int = 1) -> figures.Point:
    low, high = (band.low / per, band.high / per) if band else (None, None)
    return figures.Point(at, value / per, low, high)
