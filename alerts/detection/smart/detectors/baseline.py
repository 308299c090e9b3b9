"""What an entity's ordinary batches look like, and the band that follows from it.

Two distances are tracked: the jump from the moving average (`level`) to a batch, which shows sudden changes,
and the shift from the long-run `mean` to that level, which shows small changes that last.
"""

from datetime import timedelta
from statistics import median
from typing import TypedDict

from .sensitivity import SMALLEST_CHANGE, WIDENING, doubt
from .settings import DetectorSettings, Sensitivity

LONG_RUN_BATCHES = 300
# Extremes fade over whichever is longer, so that a fast feed remembers more than its last minutes.
FADE_BATCHES = 100
FADE_TIME = timedelta(days=1).total_seconds()
HEADROOM = 2 / 3  # beyond the largest distance seen, as a share of the control limit
SIGMA_PER_MEAN_DEVIATION = 1.25  # as in a normal distribution
SMALLEST = SMALLEST_CHANGE[Sensitivity.NORMAL]
HOURLY = 0.9  # of the limits, for batches that come so seldom that they have few chances to stray
STRAY = 6

Spread = list[float]  # [mean absolute distance, largest upwards, largest downwards]


class Baseline(TypedDict):
    count: int
    level: float
    mean: float
    jump: Spread
    shift: Spread


def fit(values: list[float], alpha: float) -> Baseline:
    """A first baseline. A few strays, such as the full load that opens a stream, would blind it for days."""
    middle = median(values)
    distances = sorted(abs(value - middle) for value in values)
    furthest = STRAY * max(distances[-1 - len(values) // 10], SMALLEST * middle)
    first, *rest = (value for value in values if abs(value - middle) <= furthest)
    baseline: Baseline = {"count": 1, "level": first, "mean": first, "jump": [0, 0, 0], "shift": [0, 0, 0]}
    for value in rest:
        learn(baseline, alpha, value, elapsed=0)
    return baseline


# The rest runs for every batch. Conditions stand in for min() and max(), which cost several times as much.
def learn(baseline: Baseline, alpha: float, rows: float, elapsed: float) -> None:
    count = baseline["count"] = baseline["count"] + 1
    weight = 1 / (count if count < LONG_RUN_BATCHES else LONG_RUN_BATCHES)
    fade = elapsed / FADE_TIME
    kept = 1 - (fade if fade * FADE_BATCHES < 1 else 1 / FADE_BATCHES)
    jump = rows - baseline["level"]
    level = baseline["level"] = baseline["level"] + (alpha if alpha > weight else weight) * jump
    mean = baseline["mean"] = baseline["mean"] + weight * (rows - baseline["mean"])
    baseline["jump"] = _updated(baseline["jump"], jump, weight, kept)
    baseline["shift"] = _updated(baseline["shift"], level - mean, weight, kept)


def _updated(spread: Spread, distance: float, weight: float, kept: float) -> Spread:
    typical, up, down = spread
    up *= kept
    down *= kept
    return [
        typical + weight * (abs(distance) - typical),
        distance if distance > up else up,
        -distance if -distance > down else down,
    ]


def allowances(baseline: Baseline, settings: DetectorSettings, hourly: bool = False) -> tuple[float, float]:
    """How far below and above the level the next batch may lie."""
    chosen, mean, alpha = WIDENING[settings.sensitivity], baseline["mean"], settings.throughput_alpha
    sigmas = settings.throughput_sigma * SIGMA_PER_MEAN_DEVIATION
    widening = chosen * doubt(baseline["count"]) * (HOURLY if hourly else 1)
    floor = chosen * SMALLEST * mean
    jumps, shifts, shifted = baseline["jump"], baseline["shift"], baseline["level"] - mean
    jump_limit, shift_limit = sigmas * jumps[0], sigmas * shifts[0]

    found = []
    for side, sign in ((2, -1), (1, 1)):
        jump, shift = jumps[side] + HEADROOM * jump_limit, shifts[side] + HEADROOM * shift_limit
        jump = widening * (jump if jump > jump_limit else jump_limit)
        shift = widening * (shift if shift > shift_limit else shift_limit)
        # A batch moves the level by alpha times its jump, so the limit on the shift limits the jump too.
        room = ((shift if shift > floor else floor) - sign * shifted) / alpha
        allowed = jump if jump < room else room
        found.append(allowed if allowed > floor else floor)
    return found[0], found[1]
