"""Values over time, as pages and mails chart them."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

SECONDS = "seconds"  # the unit whose values are shown as lengths of time


class Point(NamedTuple):
    at: datetime
    value: float
    low: float | None = None  # the band; either edge may be open
    high: float | None = None
    tone: str = ""  # marks the point: "bad", "warn", "good", "info" or "plain"
    note: str = ""  # why it is marked


class Mark(NamedTuple):
    """Something that happened at a time, whether or not there is a point for it."""

    at: datetime
    note: str
    tone: str = "warn"


class Line(NamedTuple):
    title: str
    points: Sequence[Point]  # oldest first
    unit: str = ""
    marks: Sequence[Mark] = ()
    span: tuple[datetime, datetime] | None = None  # to line several charts up
    band_label: str = "Expected band"
    marks_label: str = "Alert"


def extent(points: Sequence[Point]) -> tuple[float, float]:
    """What a chart must show. The wide band of a monitor's first days would flatten all the rest."""
    telling = [points[-1], *(point for point in points if point.tone)]
    edges = [edge for point in telling for edge in (point.low, point.high) if edge is not None]
    shown = [0, *(point.value for point in points), *edges]
    return min(shown), max(shown)
