"""What becomes of a message after an attempt."""

import random
from datetime import timedelta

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


def retry_delay(outcome: Outcome, attempts: int, was_plain: bool) -> timedelta | None:
    """How long until the next attempt, or None if there is to be none."""
    if outcome.result is Result.BAD_PAYLOAD and not was_plain:
        return timedelta()
    if outcome.result is not Result.RETRY or attempts > len(BACKOFF):
        return None
    backoff = BACKOFF[attempts - 1] * random.uniform(1 - JITTER, 1 + JITTER)
    return max(backoff, outcome.pause or timedelta())
