"""Workers take the turns of periodic tasks from the database, so neither beat nor the broker can stop them.

A turn is leased to one worker, and is over once the task has succeeded. If the task fails or the worker
dies, the turn is tried again: the next one may be hours away.
"""

import logging
import threading
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from uuid import uuid4

from celery import current_app
from django.db import InterfaceError, OperationalError, connection
from django.db.models import F
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from alerts.common.periodic.models import Turn
from alerts.common.periodic.schedule import Scheduled, read_schedule
from deliveries.db.locks import tasks_lock
from deliveries.db.sql import insert_rows, upsert_rows, writing

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=30)
RETRY_AFTER = timedelta(seconds=10)


class TurnTaker:
    """Runs each task on a thread of its own, so that a slow one holds up no other."""

    def __init__(self) -> None:
        self._running: dict[threading.Thread, Turn] = {}

    def start_due(self) -> list[threading.Thread]:
        now = timezone.now()
        self._running = {thread: turn for thread, turn in self._running.items() if thread.is_alive()}
        _renew(self._running.values(), now)
        threads = []
        for turn in take_due(now, but={turn.pk for turn in self._running.values()}):
            thread = threading.Thread(target=_run_on_thread, args=[turn], name=turn.task.task, daemon=True)
            self._running[thread] = turn
            thread.start()
            threads.append(thread)
        return threads


def take_due(now: datetime, but: Collection[int] = ()) -> list[Turn]:
    def due() -> list[Scheduled]:
        return [task for task in read_schedule() if task.is_due(now) and task.row.pk not in but]

    if not due():
        return []
    with tasks_lock():
        tasks, lease = due(), uuid4()  # less those that another worker has just taken
        lease_end = timezone.now() + LEASE  # the wait for the lock may have been long
        turns = [
            Turn(task=task.row, since=task.turn.since if task.turn else now, due_at=lease_end, lease=lease)
            for task in tasks
        ]
        rows = [(turn.pk, turn.since, turn.due_at, lease.hex) for turn in turns]
        upsert_rows(Turn, ["task", "since", "due_at", "lease"], rows)
        PeriodicTask.objects.filter(id__among=[turn.pk for turn in turns]).update(last_run_at=now)
    return turns


def ask_for_turns(task_ids: Iterable[int], now: datetime) -> None:
    """Outside their schedules. A task whose turn is unfinished gets no second one."""
    with tasks_lock():
        insert_rows(Turn, ["task", "since", "due_at"], [(pk, now, now) for pk in task_ids])


def run_turn(turn: Turn) -> None:
    ours = Turn.objects.filter(pk=turn.pk, lease=turn.lease)
    try:
        current_app.tasks[turn.task.task].apply(throw=True)
    except (OperationalError, InterfaceError):
        raise
    except Exception as error:
        logger.exception("The periodic task %s failed", turn.task.name)
        with writing():
            ours.filter(task__enabled=False).delete()
            ours.update(lease=None, due_at=timezone.now() + RETRY_AFTER, error=type(error).__name__[:100])
    else:
        with tasks_lock():
            ours.delete()
            row = PeriodicTask.objects.filter(pk=turn.pk)
            row.update(total_run_count=F("total_run_count") + 1)
            if turn.task.one_off:
                row.update(enabled=False)


def _run_on_thread(turn: Turn) -> None:
    try:
        run_turn(turn)
    except (OperationalError, InterfaceError) as error:
        logger.warning("The periodic task %s waits for the database: %s", turn.task.name, error)
    finally:
        connection.close()


def _renew(turns: Iterable[Turn], now: datetime) -> None:
    for turn in turns:
        if not now + LEASE * 2 / 3 < turn.due_at <= now + LEASE:
            with writing():
                turn.due_at = timezone.now() + LEASE
                Turn.objects.filter(pk=turn.pk, lease=turn.lease).update(due_at=turn.due_at)
