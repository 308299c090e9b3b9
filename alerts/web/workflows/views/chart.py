"""The bars of the duration chart, in a box 100 high."""

from collections.abc import Sequence
from datetime import timedelta
from statistics import median
from typing import NamedTuple

from alerts.facts.workflows.durations import duration_of
from alerts.facts.workflows.models import Run

_STUB = 2  # the height of a run that took no time, or did not say how long


class Bar(NamedTuple):
    run: Run
    x: int
    y: int
    height: int
    duration: timedelta | None


class DurationChart(NamedTuple):
    bars: list[Bar]
    longest: timedelta
    median: timedelta


def duration_chart(newest_first: Sequence[Run]) -> DurationChart | None:
    """None if no run has both of its times."""
    durations = [duration_of(run) for run in newest_first]
    known = [duration for duration in durations if duration is not None]
    if not known:
        return None
    longest = max(known)
    heights = [max(_STUB, round(100 * (duration / longest))) if duration else _STUB for duration in durations]
    bars = [
        Bar(run, len(heights) - 1 - age, 100 - height, height, duration)
        for age, (run, height, duration) in enumerate(zip(newest_first, heights, durations, strict=True))
    ]
    return DurationChart(bars[::-1], longest, timedelta(seconds=median(d.total_seconds() for d in known)))
