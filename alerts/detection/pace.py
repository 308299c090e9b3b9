"""When a worker judges."""

import time
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet

from alerts.detection.judging import judge_backlog, new_portions
from alerts.facts.backlog.models import Backlog
from deliveries.db.compiled import compiled
from deliveries.wake import OneAtATime

_PASSES = 10
_FEW_FACTS = 250
_GATHER_FACTS = timedelta(milliseconds=250)
_PLENTY = 8_000
_LULL = timedelta(milliseconds=75)  # longer than lists that share a commit take to store
_LOOK_EVERY = timedelta(milliseconds=25)


@OneAtATime
def judge_as_reports_come() -> None:
    """A pass over a few facts costs nearly as much as one over hundreds, so they are left to gather."""
    portions = new_portions()  # kept between passes, since a flood of successes can take large ones
    for _ in range(_PASSES):  # while reports keep coming, the next pass need not wait for a wake-up
        if not (facts := judge_backlog(portions)):
            break
        if facts < _FEW_FACTS:
            time.sleep(_GATHER_FACTS.total_seconds())
        else:
            _await_lull()


def _await_lull() -> None:
    """Only while a flood lasts, so that its end is judged soon.

    Much of a pass's work is for each workflow, so a run costs twice as much among 2,500 as among 10,000.
    """
    waiting, quiet = 0, timedelta()
    for _ in range(_GATHER_FACTS // _LOOK_EVERY):
        before, waiting = waiting, sum(_sizes())
        quiet = quiet + _LOOK_EVERY if waiting <= before else timedelta()
        if quiet >= _LULL or waiting >= _PLENTY:
            return
        time.sleep(_LOOK_EVERY.total_seconds())


@compiled
def _sizes() -> QuerySet[Any, Any]:
    return Backlog.objects.filter(retry_at=None).values_list("size", flat=True)
