"""How workers and the scheduler start. Celery loads this module with the apps' tasks."""

import sys
from typing import Any

from celery import bootsteps
from celery.signals import beat_init, worker_init
from django.core.management import CommandError

from alerts.common.repeating import keep_doing
from alerts.system.clock_repair import LOOK_EVERY, ClockWatch
from alerts.system.database import keep_watching_locks
from alerts.system.models import ProcessRole
from alerts.system.pulse import keep_pulsing
from alerts.system.tasks import start_sweeping
from config.celery import app
from config.storage.startup import await_database


@worker_init.connect
def _await_database(**_: Any) -> None:
    try:
        await_database()
    except CommandError as error:
        sys.exit(str(error))  # Celery would log any other exception, and carry on


class OwnWork(bootsteps.StartStopStep):
    """Not at `worker_ready`, which never comes while the broker is down."""

    requires = ("celery.worker.components:Pool",)  # which may fork, so threads start after it

    def start(self, parent: Any) -> None:
        keep_pulsing(ProcessRole.WORKER)
        start_sweeping()
        keep_watching_locks()
        keep_doing("watch on the clock", ClockWatch().look, LOOK_EVERY)


app.steps["worker"].add(OwnWork)


@beat_init.connect
def _start_scheduler(**_: Any) -> None:
    _await_database()
    keep_pulsing(ProcessRole.SCHEDULER)
