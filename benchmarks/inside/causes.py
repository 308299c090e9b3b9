"""Root-cause grouping, alone and in a storm."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from time import process_time

from alerts.incidents.causes.grouping import group
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.causes.symptoms import Symptom
from benchmarks.inside import clock
from benchmarks.measure import seconds
from tests.support.factories import report, run
from tests.support.transactions import undone

SHAPES: dict[str, Callable[[int], dict[int, list[int]]]] = {
    "ring": lambda size: {pk: [(pk + 1) % size] for pk in range(size)},
    "fan": lambda size: {0: list(range(1, size))},
    "hourglass": lambda size: {pk: [size] for pk in range(size // 2)} | {size: list(range(size // 2, size))},
}
ERRORS = {"an everyday error": "KeyError: 'id'", "one outage": "Connection refused by db.example.com"}


def alone(sizes: list[int], repeats: int) -> list[list[float]]:
    """For each size, the time that the three shapes of lineage take together."""

    def once(size: int) -> float:
        start = datetime.now(UTC)
        times = enumerate(start + timedelta(milliseconds=pk) for pk in range(size))
        symptoms = [Symptom(at, (pk,), pk, pk, at, spoils=[pk], needs=[[pk]]) for pk, at in times]
        return sum(seconds(partial(group, symptoms, links(size)), process_time) for links in SHAPES.values())

    return [[once(size) for _ in range(repeats)] for size in sizes]


def in_a_storm(failures: int) -> dict[str, float]:
    """The time to group a storm, over the time to store and judge it."""
    shares = {}
    for name, error in ERRORS.items():
        with undone():
            runs = [run(f"w{number % 1000}", error=error) for number in range(failures)]
            intake = seconds(partial(report, *runs), clock.now)
            shares[name] = seconds(regroup, clock.now) / intake
    return shares
