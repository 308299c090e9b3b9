"""1, 2 and 4 worker processes against slow receivers, with the CPU time that a message costs."""

import random
import time
from collections.abc import Iterator

import psutil

from benchmarks.measure import Bench, Figure
from benchmarks.systems import Setup, System
from benchmarks.systems.tocsin import Production
from benchmarks.workloads import delivery, runs

# In seconds. At the longer one, a worker's 400 requests in flight allow it 200 messages a second.
QUICK, SLOW = 0.1, 2


def scale_out(bench: Bench, kind: type[System]) -> Iterator[Figure]:
    if kind is not Production:
        return
    rng, number = random.Random(bench.seed), bench.sized(2_400)

    def rate(system: System, delay: float) -> float:
        """Up to the last answer, since a request holds its place until then."""
        bench.receiver.delay = delay
        try:
            elapsed, _ = delivery(system, bench.receiver, runs(rng, number, range(number), 1))
            time.sleep(delay)
        finally:
            bench.receiver.delay = QUICK
        return number / (elapsed + delay)

    for workers in (1, 2, 4):
        system = Production(bench.postgres, Setup(bench.webhooks(number, number)))
        system.workers = workers
        with system:
            rate(system, QUICK)  # to warm up
            for delay, rounds in ((QUICK, bench.repeats), (SLOW, 1)):
                before = _cpu_seconds()
                rates = [rate(system, delay) for _ in range(rounds)]
                each = (_cpu_seconds() - before) * 1e3 / (rounds * number)
                case = f"receivers that take {delay} s, workers: {workers}"
                yield Figure(f"Messages a second, {case}", rates)
                yield Figure(f"CPU ms a message, {case}", [each], higher_is_better=False)


def _cpu_seconds() -> float:
    """Of the whole machine, so with the database and the receivers."""
    times = psutil.cpu_times()
    return times.user + times.system
