"""Celery's tasks. Their names are stored in the schedule, so they stay."""

from typing import Any

from celery import shared_task
from celery.signals import task_prerun
from django.db import close_old_connections
from django.utils import timezone

from alerts.common.periodic.built_in import POLL_TASK
from alerts.common.repeating import keep_doing
from alerts.detection.check.check import run_check
from alerts.detection.check.models import BY_SCHEDULE
from alerts.detection.escalation import advance
from alerts.detection.expectations.watch import watch_runs
from alerts.detection.pace import judge_as_reports_come
from alerts.detection.silence import judge_silence
from alerts.detection.smart.history import forget_old_batches
from alerts.detection.smart.stalls import watch_stalls
from alerts.incidents.causes.regroup import regroup
from alerts.insight.overview.tally import keep_tally
from alerts.intake.openlineage.store import settle_lineage
from alerts.intake.retries import watch_retries
from alerts.intake.sources.polling import start_due_polls
from alerts.intake.sources.reachability import sources_read_until, unreachable_sources
from alerts.system.outside_heartbeat import send_heartbeat
from alerts.system.retention.pruning import prune_when_safe
from alerts.system.turns import TurnTaker
from deliveries.tasks import deliver
from deliveries.wake import SWEEP_INTERVAL, OneAtATime

_send_heartbeat = OneAtATime(send_heartbeat)


@shared_task(name="tocsin.heartbeat")
def heartbeat() -> None:
    _send_heartbeat()


_start_due_tasks = OneAtATime(TurnTaker().start_due)


@shared_task(name="tocsin.start_due_tasks")
def start_due_tasks() -> None:
    _start_due_tasks()


@shared_task(name="tocsin.regroup")
def regroup_alerts() -> None:
    regroup()


@shared_task(name="tocsin.escalate")
def escalate() -> None:
    advance()


@shared_task(name="tocsin.watch_runs")
def check_expectations() -> None:
    judge_silence(lambda uptime, now: watch_runs(uptime, now, unreachable_sources(), sources_read_until()))
    judge_silence(watch_retries)


_keep_tally = OneAtATime(lambda: keep_tally(timezone.now()))


@shared_task(name="tocsin.tally")
def tally() -> None:
    _keep_tally()


@shared_task(name="tocsin.watch_stalls")
def check_stalls() -> None:
    judge_silence(watch_stalls)


@shared_task(name="tocsin.forget_batches")
def forget_batches() -> None:
    forget_old_batches()


@shared_task(name=POLL_TASK)
def poll_sources() -> None:
    start_due_polls()


@shared_task(name="tocsin.prune")
def prune_history() -> None:
    prune_when_safe()


@shared_task(name="tocsin.settle_lineage")
def settle() -> None:
    settle_lineage()


@shared_task(name="tocsin.check_failures")
def check_failures() -> None:
    run_check(BY_SCHEDULE)


@task_prerun.connect
def _drop_broken_connections(**_: Any) -> None:
    close_old_connections()


@shared_task(name="tocsin.judge")
def judge() -> None:
    judge_as_reports_come()


def start_sweeping() -> None:
    """Each worker also looks for work by itself, so alerts flow while the broker or beat is down."""
    for task in (settle, judge, deliver, start_due_tasks):
        keep_doing(f"sweep for {task.name}", task, SWEEP_INTERVAL)
