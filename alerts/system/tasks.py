"""Celery's tasks. Their names are stored in the schedule, so they stay."""

from collections.abc import Callable
from typing import Any

from celery import Task, shared_task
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
from alerts.detection.tables.watch import watch_tables
from alerts.incidents.causes.regroup import regroup
from alerts.insight.overview.tally import keep_tally
from alerts.insight.reports.sending import send_reports
from alerts.intake.openlineage.store import settle_lineage
from alerts.intake.retries import watch_retries
from alerts.intake.sources.polling import start_due_polls
from alerts.intake.sources.reachability import sources_read_until, unreachable_sources
from alerts.routing.handovers.telling import tell_of_shifts
from alerts.routing.rotations.refreshing import refresh_calendars
from alerts.routing.storm_summaries import sum_up_storms
from alerts.system.outside_heartbeat import send_heartbeat
from alerts.system.retention.pruning import prune_when_safe
from alerts.system.turns import TurnTaker
from deliveries.tasks import deliver, run_courier
from deliveries.wake import SWEEP_INTERVAL, OneAtATime, done_here


def _task(name: str, job: Callable[[], object]) -> Task:
    """Celery is given a plain function without arguments or a result, whatever the job is."""

    @shared_task(name=name)
    def run() -> None:
        job()

    return run


heartbeat = _task("tocsin.heartbeat", OneAtATime(send_heartbeat))
start_due_tasks = _task("tocsin.start_due_tasks", OneAtATime(TurnTaker().start_due))
tally = _task("tocsin.tally", OneAtATime(lambda: keep_tally(timezone.now())))
judge = _task("tocsin.judge", judge_as_reports_come)
check_failures = _task("tocsin.check_failures", lambda: run_check(BY_SCHEDULE))
check_stalls = _task("tocsin.watch_stalls", lambda: judge_silence(watch_stalls))
check_tables = _task("tocsin.watch_tables", lambda: judge_silence(watch_tables))
regroup_alerts = _task("tocsin.regroup", regroup)
escalate = _task("tocsin.escalate", advance)
poll_sources = _task(POLL_TASK, start_due_polls)
read_calendars = _task("tocsin.read_calendars", refresh_calendars)
hand_over = _task("tocsin.hand_over", tell_of_shifts)
sum_up = _task("tocsin.sum_up_storms", sum_up_storms)
weekly_reports = _task("tocsin.weekly_reports", send_reports)
settle = _task("tocsin.settle_lineage", settle_lineage)
forget_batches = _task("tocsin.forget_batches", forget_old_batches)
prune_history = _task("tocsin.prune", prune_when_safe)


@shared_task(name="tocsin.watch_runs")
def check_expectations() -> None:
    judge_silence(lambda uptime, now: watch_runs(uptime, now, unreachable_sources(), sources_read_until()))
    judge_silence(watch_retries)


@task_prerun.connect
def _drop_broken_connections(**_: Any) -> None:
    close_old_connections()


def start_sweeping() -> None:
    """Each worker also looks for work by itself, so alerts flow while the broker or beat is down."""
    for task in (settle, start_due_tasks):
        keep_doing(f"sweep for {task.name}", task, SWEEP_INTERVAL)
    # Always on the same thread, whose connection to the database is open and has its caches filled.
    for task, job in ((judge, judge_as_reports_come), (deliver, run_courier)):
        keep_doing(f"sweep for {task.name}", job.on_own_thread, SWEEP_INTERVAL, sooner=job.wanted)
        done_here[task.name] = task
