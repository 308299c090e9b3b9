"""Waking workers. A wake-up carries nothing, so losing one costs only the wait for the next sweep."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from celery import current_app
from django.conf import settings
from django.db import transaction

logger = logging.getLogger(__name__)

SWEEP_INTERVAL = timedelta(seconds=2)
_BETWEEN_WAKE_UPS = timedelta(milliseconds=200)


class WakeUp:
    """Starts a task after the current transaction commits.

    It is sent from its own thread, so a broker that is down delays no request, and a flood of them
    becomes a few tasks a second.
    """

    def __init__(self, task_name: str) -> None:
        self._task_name = task_name
        self._requested = threading.Event()
        self._starting = threading.Lock()
        self._thread: threading.Thread | None = None

    def send(self) -> None:
        if settings.WAKE_WORKERS:
            transaction.on_commit(self._request)

    def _request(self) -> None:
        with self._starting:
            if not (self._thread and self._thread.is_alive()):  # threads do not survive a fork
                self._thread = threading.Thread(target=self._publish, name=self._task_name, daemon=True)
                self._thread.start()
        self._requested.set()

    def _publish(self) -> None:
        while self._requested.wait():
            self._requested.clear()
            try:
                current_app.send_task(self._task_name, ignore_result=True)
            except Exception as error:
                logger.warning(
                    "Cannot reach the broker (%s); workers will find the work by themselves", error
                )
                time.sleep(SWEEP_INTERVAL.total_seconds())
            time.sleep(_BETWEEN_WAKE_UPS.total_seconds())


class OneAtATime:
    """Runs a job on one thread of this process. A call during a run returns at once and has it run again."""

    def __init__(self, job: Callable[[], object]) -> None:
        self._job = job
        self._wanted = threading.Event()
        self._running = threading.Lock()

    def __call__(self) -> None:
        self._wanted.set()
        while self._wanted.is_set() and self._running.acquire(blocking=False):
            try:
                self._wanted.clear()
                self._job()
            finally:
                self._running.release()
