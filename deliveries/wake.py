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
# By name, the tasks that this process does on threads of their own. Calling one only wakes its thread.
done_here: dict[str, Callable[[], object]] = {}


class WakeUp:
    """Starts a task after the current transaction commits.

    It is sent from its own thread, so a broker that is down delays no request, and a flood of them
    becomes a few tasks a second. A worker wakes itself without the broker, unless it wants `any_worker`.
    """

    def __init__(self, task_name: str, *, any_worker: bool = False) -> None:
        self._task_name, self._any_worker = task_name, any_worker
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
                if not self._any_worker and (task := done_here.get(self._task_name)):
                    task()
                else:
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
        self.wanted = threading.Event()
        self._running = threading.Lock()
        self._has_own_thread = False

    def __call__(self) -> None:
        self.wanted.set()
        if not self._has_own_thread:
            self._run_while_wanted()

    def on_own_thread(self) -> None:
        """For a thread that calls this again whenever the job is `wanted`. Other callers leave it to that."""
        self._has_own_thread = True
        self.wanted.set()
        self._run_while_wanted()

    def _run_while_wanted(self) -> None:
        while self.wanted.is_set() and self._running.acquire(blocking=False):
            try:
                self.wanted.clear()
                self._job()
            finally:
                self._running.release()
