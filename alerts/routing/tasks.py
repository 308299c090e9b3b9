import logging
import threading
import time
from typing import Any

from celery import shared_task
from celery.signals import task_prerun, worker_ready
from django.db import close_old_connections

from alerts.intake.judging import judge_backlog
from alerts.intake.openlineage.store import settle_lineage
from alerts.routing.check import run_check
from alerts.routing.models import BY_SCHEDULE
from deliveries.tasks import deliver
from deliveries.wake import SWEEP_INTERVAL, OneAtATime

logger = logging.getLogger(__name__)
_judge = OneAtATime(judge_backlog)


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


@worker_ready.connect
def _start_sweeping(**_: Any) -> None:
    """Each worker also looks for work by itself, so alerts flow while the broker or beat is down."""
    for task in (settle, judge, deliver):
        threading.Thread(target=_sweep, args=[task], name=f"sweep {task.name}", daemon=True).start()


def _sweep(task: Any) -> None:
    while True:
        try:
            close_old_connections()
            task()
        except Exception:
            logger.exception("The sweep for %s failed, and will be tried again", task.name)
        time.sleep(SWEEP_INTERVAL.total_seconds())
