"""What is remembered of a series' values."""

from bisect import bisect_left
from typing import TypedDict

CLOSEST = 50  # minutes between two loads that are both remembered
MOST = 520  # three weeks of hourly loads
FEWEST = 24


class History(TypedDict, total=False):
    last: float
    times: list[int]
    values: list[float]
    direction: str | None


def surplus(times: list[int], span: int) -> int:
    """How many of the oldest loads to forget."""
    too_old = min(bisect_left(times, times[-1] - span), len(times) - FEWEST)
    return max(too_old, len(times) - MOST, 0)
