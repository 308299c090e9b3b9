"""The Numenta Anomaly Benchmark's standard profile, for alerts that are simply raised or not."""

from collections.abc import Collection, Sequence
from math import tanh
from typing import NamedTuple

PROBATION_SHARE, LONGEST_PROBATION = 0.15, 750
FALSE_ALERT_COST = 0.11
STEEPNESS = 2.5
FAR_BEHIND = 3  # window widths


class Standard(NamedTuple):
    points: float  # above those of a detector that never fires; a window is worth up to 2
    false_alerts: int  # after the probation period


def standard(length: int, windows: Sequence[tuple[int, int]], alerts: Collection[int]) -> Standard:
    """Windows, in order, are the positions of their first and last points; alerts are positions too."""
    probation = min(int(PROBATION_SHARE * length), LONGEST_PROBATION)
    counted = [alert for alert in alerts if alert >= probation]
    points = 0.0
    for first, last in windows:
        if inside := [alert for alert in counted if first <= alert <= last]:
            earliness = (last - min(inside) + 1) / (last - first + 1)
            points += 1 + tanh(STEEPNESS * earliness) / tanh(STEEPNESS)
    false = [alert for alert in counted if not any(first <= alert <= last for first, last in windows)]
    for alert in false:
        behind = [(alert - last) / max(last - first, 1) for first, last in windows if last < alert]
        # One soon after a window costs less.
        points -= FALSE_ALERT_COST * (
            tanh(STEEPNESS * behind[-1]) if behind and behind[-1] <= FAR_BEHIND else 1
        )
    return Standard(points, len(false))
