"""What the rest of an installation's users notice while one big job runs."""

import json
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import count
from typing import Any, NamedTuple

from benchmarks.systems.tocsin import Embedded
from benchmarks.traffic import Receiver, send_all
from benchmarks.workloads import wait_for

BETWEEN_REPORTS = timedelta(milliseconds=100)
BETWEEN_FAILURES = timedelta(milliseconds=500)
CHANNELS = 20  # used in turn, so that no failure waits for the pacing of the one before


class Noticed(NamedTuple):
    """In seconds."""

    answers: list[float]
    delays: list[float]


class Probe:
    def __init__(self) -> None:
        self._receiver = Receiver()
        self._numbers = count()

    def configuration(self) -> dict[str, list[dict[str, Any]]]:
        """Sections that the installation needs."""
        names = [f"probe{number}" for number in range(CHANNELS)]
        return {
            "channels": [
                {"name": name, "type": "webhook", "url": f"{self._receiver.url}/{name}", "pace": "immediate"}
                for name in names
            ],
            "rules": [
                {
                    "name": name,
                    "sources": ["pipeline"],
                    "filters": [{"name": [f"{name}_*"]}],
                    "triggers": [{"pipeline_status": ["failed"]}],
                    "destinations": [{"channel": name}],
                }
                for name in names
            ],
        }

    def during(self, system: Embedded, work: Callable[[], object]) -> Noticed:
        """Any answer but 2xx is an error, and so is a failure that never arrives or arrives twice."""
        answers: list[float] = []
        failed_at: dict[str, float] = {}  # by run id
        finished = threading.Event()

        def report(**run: str) -> None:
            began = time.perf_counter()
            send_all(system.port, [system.request([run])], clients=1)
            answers.append(time.perf_counter() - began)

        def succeed() -> None:
            report(workflow="steady", run_id=uuid.uuid4().hex, status="successful")

        def fail() -> None:
            number, run_id = next(self._numbers), uuid.uuid4().hex
            failed_at[run_id] = time.perf_counter()
            # No two errors are alike, or the later would be grouped under the earlier.
            error = f"{run_id.translate(str.maketrans('0123456789', 'ghijklmnop'))}Error"
            report(workflow=f"probe{number % CHANNELS}_{number}", run_id=run_id, status="failed", error=error)

        def keep(send: Callable[[], None], interval: timedelta) -> None:
            send()
            while not finished.wait(interval.total_seconds()):
                send()

        self._receiver.arrivals.clear()
        with ThreadPoolExecutor() as threads:
            senders = [
                threads.submit(keep, succeed, BETWEEN_REPORTS),
                threads.submit(keep, fail, BETWEEN_FAILURES),
            ]
            try:
                work()
            finally:
                finished.set()
        for sender in senders:
            sender.result()
        wait_for(lambda: failed_at.keys() <= {run_id for run_id, _ in self._heard(system)})
        if len(heard := self._heard(system)) != len(failed_at):
            raise RuntimeError(f"{len(failed_at)} unrelated failures arrived {len(heard)} times")
        return Noticed(answers, [at - failed_at[run_id] for run_id, at in heard])

    def _heard(self, system: Embedded) -> list[tuple[str, float]]:
        return [
            (run_id, arrival.at)
            for arrival in list(self._receiver.arrivals)
            for run_id in system.run_ids_in(json.loads(arrival.body))
        ]
