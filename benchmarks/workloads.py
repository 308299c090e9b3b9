"""The work that each system is given. Every workload checks that nothing was lost or repeated."""

import json
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count

from benchmarks.systems import Run, System
from benchmarks.traffic import Receiver, send_all

_rounds = count()
PATIENCE = timedelta(minutes=3)


def workflow(number: int) -> str:
    return f"workflow_{number}"


def runs(rng: random.Random, number: int, workflows: Sequence[int], failing: float) -> list[Run]:
    """Runs that have just ended, spread evenly over the workflows."""
    prefix, now = next(_rounds), datetime.now(UTC)
    made = []
    for index in range(number):
        ended = now - timedelta(seconds=rng.uniform(1, 2))
        run = {
            "workflow": workflow(workflows[index % len(workflows)]),
            "run_id": f"{prefix}-{rng.getrandbits(64):016x}",
            "status": "successful",
            "started_at": (ended - timedelta(seconds=rng.uniform(5, 900))).isoformat(),
            "ended_at": ended.isoformat(),
        }
        if rng.random() < failing:
            trace = f'Traceback (most recent call last):\n  File "job_{rng.randrange(99)}.py", line 7\n'
            run |= {"status": "failed", "error": f"{trace}KeyError: 'column_{rng.randrange(10**6)}'"}
        made.append(run)
    rng.shuffle(made)
    return made


def wide_workflow(number: int) -> str:
    return f"wide_{number}"


def wide_failures(rng: random.Random, number: int, workflows: int) -> list[Run]:
    """Each of another workflow."""
    made = runs(rng, number, rng.sample(range(workflows), number), 1)
    return [run | {"workflow": wide_workflow(int(run["workflow"].rpartition("_")[2]))} for run in made]


def requests_for(system: System, reports: Sequence[Run], list_size: int) -> list[bytes]:
    size = min(list_size, system.list_size)
    return [system.request(reports[start : start + size]) for start in range(0, len(reports), size)]


def wait_for(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE.total_seconds()
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the system under test did not finish")
        time.sleep(0.01)


def judged_within(system: System, requests: Sequence[bytes], clients: int) -> float:
    """Seconds from the first request until every report is judged."""
    began = time.perf_counter()
    send_all(system.port, requests, clients)
    wait_for(system.is_settled)
    return time.perf_counter() - began


def intake_rate(system: System, reports: Sequence[Run], list_size: int) -> float:
    return request_rate(system, reports, requests_for(system, reports, list_size))


def request_rate(system: System, reports: Sequence[Run], requests: Sequence[bytes]) -> float:
    """Reports a second, when these requests carry them."""
    before = system.alerts_recorded()
    seconds = judged_within(system, requests, clients=8)
    failures = sum(report["status"] == "failed" for report in reports)
    if (recorded := system.alerts_recorded() - before) != failures:
        raise RuntimeError(f"{system.name} recorded {recorded} alerts for {failures} failures")
    return len(reports) / seconds


def delivery(system: System, receiver: Receiver, failures: Sequence[Run]) -> tuple[float, int]:
    """Seconds from the first report to the last arrival, and the number of messages."""
    requests = requests_for(system, failures, system.list_size)
    expected = {run["run_id"] for run in failures if "/hang/" not in system.setup.webhooks[run["workflow"]]}
    # Counted without parsing, which would take a core from the system while the clock runs.
    marker = next(iter(expected)).partition("-")[0].join(['"', "-"]).encode()
    receiver.arrivals.clear()
    read = arrived = 0

    def all_arrived() -> bool:
        nonlocal read, arrived
        fresh = receiver.arrivals[read:]
        read += len(fresh)
        arrived += sum(arrival.body.count(marker) for arrival in fresh)
        return arrived >= len(expected)

    began = time.perf_counter()
    send_all(system.port, requests, system.storm_clients)
    if not system.setup.immediate:
        system.start_check()
    wait_for(all_arrived)
    time.sleep(1)  # for a repeat to show, and for pacing to pass before the next round
    heard = Counter(run_id for a in receiver.arrivals for run_id in system.run_ids_in(json.loads(a.body)))
    if heard != Counter(expected):
        lost, repeated = len(expected - heard.keys()), heard.total() - len(heard)
        raise RuntimeError(f"{system.name} lost {lost} failures and repeated {repeated}")
    return max(arrival.at for arrival in receiver.arrivals) - began, len(receiver.arrivals)


@contextmanager
def memory_samples(system: System) -> Iterator[list[float]]:
    samples, finished = [system.memory()], threading.Event()

    def sample() -> None:
        while not finished.wait(0.1):
            samples.append(system.memory())

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        finished.set()
        thread.join()
