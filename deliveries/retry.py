"""Whether a message is tried again after an attempt, and when."""

import random
from bisect import bisect_right
from datetime import timedelta
from itertools import accumulate

from channels.provider import Outcome, Result

JITTER = 0.2
# The last repeats, and with its jitter stays within an hour.
BACKOFF = tuple(timedelta(seconds=seconds) for seconds in (5, 60, 5 * 60, 30 * 60, 50 * 60))
RETRIED_FOR = timedelta(days=7)  # or for as long as the alert is open
MOST_UNANSWERED = 5
_EARLIEST_AGES = [waited * (1 - JITTER) for waited in accumulate(BACKOFF[:-1])]
_FIRST_STEP_WHEN_DEAD = 3  # a wrong password, tried in quick succession, locks the account


def retry_delay(outcome: Outcome, failing_for: timedelta) -> timedelta:
    """By age and not by count, since retries are brought forward whenever the channel answers."""
    if outcome.result is Result.BAD_PAYLOAD:
        return timedelta()
    step = bisect_right(_EARLIEST_AGES, failing_for)
    if outcome.result is Result.DEAD:
        step = max(step, _FIRST_STEP_WHEN_DEAD)
    return max(BACKOFF[step] * random.uniform(1 - JITTER, 1 + JITTER), outcome.pause or timedelta())


def is_final(outcome: Outcome, *, overtaken: bool, channel_dead: bool) -> bool:
    """A refusal is final only if the channel cannot be to blame for it.

    A message is overtaken when another has got through since it first failed.
    """
    if outcome.result is not Result.REJECTED:
        return outcome.result is Result.DROPPED
    return not channel_dead and (overtaken or outcome.about_address)
