"""When a worker judges."""

import time
from datetime import timedelta

from alerts.detection.judging import judge_backlog
from alerts.facts.backlog.models import Backlog
from deliveries.wake import OneAtATime

_PASSES = 10
_FEW_FACTS = 250
_GATHER_FACTS = timedelta(milliseconds=250)
_LULL = timedelta(milliseconds=30)


@OneAtATime
def judge_as_reports_come() -> None:
    """A pass over a few facts costs nearly as much as one over hundreds, so they are left to gather."""
    for _ in range(_PASSES):  # while reports keep coming, the next pass need not wait for a wake-up
        if not (facts := judge_backlog()):
            break
        if facts < _FEW_FACTS:
            time.sleep(_GATHER_FACTS.total_seconds())
        else:
            _await_lull()


def _await_lull() -> None:
    """Only while a flood lasts, so that its end is judged at once."""
    waiting = 0
    for _ in range(_GATHER_FACTS // _LULL):
        if waiting >= (waiting := Backlog.objects.count()):
            return
        time.sleep(_LULL.total_seconds())
