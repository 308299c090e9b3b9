"""How workers and the scheduler start. Celery loads this module with the apps' tasks."""

import sys
from typing import Any

from celery.signals import beat_init, worker_init, worker_ready
from django.core.management import CommandError

from alerts.system.models import Role
from alerts.system.pulse import keep_pulsing
from config.storage.startup import await_database


@worker_init.connect
def _await_database(**_: Any) -> None:
    try:
        await_database()
    except CommandError as error:
        sys.exit(str(error))  # Celery would log any other exception, and carry on


@worker_ready.connect
def _start_worker_pulse(**_: Any) -> None:
    keep_pulsing(Role.WORKER)


@beat_init.connect
def _start_scheduler(**_: Any) -> None:
    _await_database()
    keep_pulsing(Role.SCHEDULER)
