"""What becomes of a message after an attempt."""

import random
from bisect import bisect_right
from datetime import timedelta
from itertools import accumulate

from channels.provider import Outcome, Result

BACKOFF = (
    timedelta(seconds=5),
    timedelta(minutes=1),
    timedelta(minutes=5),
    timedelta(minutes=30),
    timedelta(hours=2),
    timedelta(hours=5),
    timedelta(hours=10),
)
JITTER = 0.2
_EARLIEST_AGES = [waited * (1 - JITTER) for waited in accumulate(BACKOFF)]


def retry_delay(outcome: Outcome, attempts: int, age: timedelta, was_plain: bool) -> timedelta | None:
    """How long until the next attempt, or None if there is to be none."""
    if outcome.result is Result.BAD_PAYLOAD and not was_plain:
        return timedelta()
    # Retries are brought forward whenever the channel answers, so by their count alone a flickering
    # receiver would use them all up in a minute.
    step = min(attempts - 1, bisect_right(_EARLIEST_AGES, age))
    if outcome.result is not Result.RETRY or step == len(BACKOFF):
        return None
    return max(BACKOFF[step] * random.uniform(1 - JITTER, 1 + JITTER), outcome.pause or timedelta())
