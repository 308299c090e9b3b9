"""Swings that an entity makes so often that they are no news, such as a nightly load."""

from datetime import timedelta

REPEATS = 5
TOLERANCE = 1.1
REPEAT_TOLERANCE = 1.2
MEMORY = timedelta(days=8).total_seconds()  # enough for a job that runs on five days of the week
KEPT = 12

Swings = list[list[float]]  # [size, time] of the largest recent episodes, largest first


def remember(swings: Swings, size: float, at: float) -> None:
    recent = [[earlier, time] for earlier, time in swings if at - time < MEMORY]
    swings[:] = sorted([*recent, [size, at]], reverse=True)[:KEPT]


def usual_size(swings: Swings, at: float) -> float:
    """A little more than the size that `REPEATS` recent episodes reached; 0 while there are fewer."""
    if len(swings) < REPEATS:
        return 0.0
    sizes = [size for size, time in swings if at - time < MEMORY]
    return TOLERANCE * sizes[REPEATS - 1] if len(sizes) >= REPEATS else 0.0


def repeat_size(swings: Swings, at: float) -> float:
    """A little more than the largest recent episode."""
    for size, time in swings:
        if at - time < MEMORY:
            return REPEAT_TOLERANCE * size
    return 0.0
