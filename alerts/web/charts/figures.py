"""What `{% chart figure %}` can draw: a line with a band and marks, or stacked bars."""

from collections.abc import Sequence
from datetime import date, datetime
from math import ceil
from operator import attrgetter
from typing import NamedTuple

from channels.series import SECONDS as SECONDS
from channels.series import Line as Line
from channels.series import Mark as Mark
from channels.series import Point as Point

MOST_POINTS = 1_000


class Stack(NamedTuple):
    """One colour of a bar chart."""

    name: str
    values: Sequence[float | None]  # one for each bar; None leaves a gap
    tone: str = ""


class Bars(NamedTuple):
    title: str
    labels: Sequence[str | date | datetime]
    stacks: Sequence[Stack]
    unit: str = ""
    heading: str = "Time"  # of the labels' column in the table


def thinned(points: Sequence[Point]) -> Sequence[Point]:
    """The lowest and the highest of each bucket, so that no spike is lost, and the latest marked ones."""
    size = ceil(2 * len(points) / MOST_POINTS)
    if size <= 2:
        return points
    buckets = (points[first : first + size] for first in range(0, len(points), size))
    kept = {pick(bucket, key=attrgetter("value")) for bucket in buckets for pick in (min, max)}
    return sorted(kept.union([point for point in points if point.tone][-MOST_POINTS:]), key=attrgetter("at"))
