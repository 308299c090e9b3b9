"""The delivery loop: release, claim, send on many threads, record."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime, timedelta

from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from channels.message import Message
from channels.network.sockets import writing_only_while
from channels.provider import Outcome
from deliveries.attempt import Attempt, carry_out
from deliveries.backlog import next_due, next_pause_end
from deliveries.claim import claims, take_over_lost
from deliveries.leases import Leases
from deliveries.record import record
from deliveries.release import release
from deliveries.wake import SWEEP_INTERVAL

logger = logging.getLogger(__name__)

MAX_IN_FLIGHT = 400
_TICK = timedelta(milliseconds=100)
_GATHER_ANSWERS = timedelta(milliseconds=25)  # so that a storm's answers are recorded many at a time
_RECORDED_AT_ONCE = 50  # each may hold 64 KB, which is copied several times on its way to the log


class Courier:
    """Only the thread that calls `run` touches the database; the pool's threads only talk to receivers."""

    def __init__(self) -> None:
        self._in_flight: dict[Future[Outcome], Attempt] = {}
        self._woken = threading.Event()
        self._working = threading.Lock()
        self._stopping = False
        self._leases = Leases()

    def wake(self, *_: object) -> None:
        """Have a running loop look for work now."""
        self._woken.set()

    def stop(self) -> None:
        """Finish what is in flight, and start nothing more."""
        self._stopping = True

    def wait_until_idle(self, patience: timedelta | None = None) -> None:
        if self._working.acquire(timeout=patience.total_seconds() if patience else -1):
            self._working.release()

    def run(self, horizon: timedelta = SWEEP_INTERVAL, done: Callable[[], bool] = lambda: False) -> None:
        """Work until nothing is in flight, and either `done()` or nothing is due within the horizon."""
        with self._working, ThreadPoolExecutor(MAX_IN_FLIGHT, thread_name_prefix="send") as pool:
            while True:
                self._woken.clear()
                try:
                    self._record_answers()
                    due_at = None if self._stopping or done() else self._start_due(pool)
                except DatabaseError as error:
                    if not self._in_flight:
                        raise
                    # Giving up would forget answers already received, and those messages would go again.
                    logger.warning("Waiting for the database to record deliveries: %s", error)
                    connection.close()
                    time.sleep(1)
                    continue
                if not self._in_flight and (due_at is None or due_at > timezone.now() + horizon):
                    return
                if self._woken.wait(_TICK.total_seconds()) and len(self._in_flight) > 1:
                    time.sleep(_GATHER_ANSWERS.total_seconds())

    def _renew_leases(self) -> None:
        self._leases.keep(self._in_flight.values())

    def _send(self, attempt: Attempt, message: Message) -> Outcome:
        with writing_only_while(lambda: self._leases.holds(attempt)):
            return carry_out(attempt, message)

    def _record_answers(self) -> None:
        self._renew_leases()
        now = timezone.now()
        answered = [future for future in self._in_flight if future.done()]
        while answered:
            some, answered = answered[:_RECORDED_AT_ONCE], answered[_RECORDED_AT_ONCE:]
            record([(self._in_flight[future], future.result()) for future in some], now)
            for future in some:
                del self._in_flight[future]

    def _start_due(self, pool: ThreadPoolExecutor) -> datetime | None:
        """Start what is due. Returns when there may be more."""
        now = timezone.now()
        due = next_due()
        if due.lease and due.lease <= now:
            take_over_lost(now)
        released = bool(due.notice and due.notice <= now)
        if released:
            self._release()
        message_due_at = due.message
        if (released or (message_due_at and message_due_at <= now)) and not self._start(pool, now):
            message_due_at = next_pause_end(now)  # what is due waits for its channel
        return min(filter(None, (due.notice, message_due_at)), default=None)

    def _release(self) -> None:
        if release(timezone.now()):
            self.wake()

    def _start(self, pool: ThreadPoolExecutor, now: datetime) -> bool:
        busy = len(self._in_flight)
        if not busy:
            self._leases.begin(now)
        for claimed in claims(MAX_IN_FLIGHT - busy, between=self._release):
            for attempt, message in claimed:
                future = pool.submit(self._send, attempt, message)
                self._in_flight[future] = attempt
                future.add_done_callback(self.wake)
            self._renew_leases()  # only now, so that it covers them all and its failure strands none
        return len(self._in_flight) > busy
