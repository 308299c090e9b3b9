"""1, 2 and 4 worker processes against slow receivers, with how busy the machine's cores were."""

import random
import time
from collections.abc import Iterator
from functools import partial

import psutil

from benchmarks.measure import Bench, Figure
from benchmarks.systems import Setup, System
from benchmarks.systems.tocsin import Production
from benchmarks.workloads import delivery, runs

# In seconds. At the longer one, a worker's 200 requests in flight allow it 100 messages a second.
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
                rates, busy = zip(
                    *(_with_load(partial(rate, system, delay), number) for _ in range(rounds)), strict=True
                )
                case = f"receivers that take {delay} s, workers: {workers}"
                yield Figure(f"Messages a second, {case}", list(rates))
                yield Figure(f"Cores busy, {case}", list(busy), higher_is_better=False)


def _with_load(rate: partial[float], number: int) -> tuple[float, float]:
    """The whole machine's CPU time is counted, so it includes the database and the receivers."""

    def used() -> float:
        times = psutil.cpu_times()
        return times.user + times.system

    before, measured = used(), rate()
    return measured, (used() - before) * measured / number
