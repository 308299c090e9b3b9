import time
from datetime import timedelta
from typing import Any

from celery import shared_task
from celery.signals import task_prerun
from django.db import close_old_connections

from alerts.intake.judging import judge_backlog
from alerts.intake.models import Backlog
from alerts.intake.openlineage.store import settle_lineage
from alerts.repeating import keep_doing
from alerts.routing.check import run_check
from alerts.routing.models import BY_SCHEDULE
from alerts.system.tasks import start_due_tasks
from deliveries.tasks import deliver
from deliveries.wake import SWEEP_INTERVAL, OneAtATime

_PASSES = 10
_FEW_FACTS = 250
_GATHER_FACTS = timedelta(milliseconds=250)
_LULL = timedelta(milliseconds=30)


@OneAtATime
def _judge() -> None:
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


@shared_task(name="tocsin.judge")
def judge() -> None:
    _judge()


@shared_task(name="tocsin.settle_lineage")
def settle() -> None:
    settle_lineage()


@shared_task(name="tocsin.check_failures")
def check_failures() -> None:
    run_check(BY_SCHEDULE)


@task_prerun.connect
def _drop_broken_connections(**_: Any) -> None:
    close_old_connections()


def start_sweeping() -> None:
    """Each worker also looks for work by itself, so alerts flow while the broker or beat is down."""
    for task in (settle, judge, deliver, start_due_tasks):
        keep_doing(f"sweep for {task.name}", task, SWEEP_INTERVAL)
