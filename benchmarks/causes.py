"""`python -m benchmarks.causes`: CPU time of root-cause grouping, alone and in a storm on SQLite."""

import os
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

import django

SIZES = (1_000, 10_000, 100_000)
SHAPES: dict[str, Callable[[int], dict[int, list[int]]]] = {
    "ring": lambda size: {pk: [(pk + 1) % size] for pk in range(size)},
    "fan": lambda size: {0: list(range(1, size))},
    "hourglass": lambda size: {pk: [size] for pk in range(size // 2)} | {size: list(range(size // 2, size))},
}
ERRORS = {"an everyday error": "KeyError: 'id'", "one outage": "Connection refused by db.example.com"}


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def alone() -> None:
    from alerts.causes.grouping import group
    from alerts.causes.troubles import Trouble

    start = datetime.now(UTC)
    for shape, links in SHAPES.items():
        for size in SIZES:
            times = enumerate(start + timedelta(milliseconds=pk) for pk in range(size))
            troubles = [Trouble(at, (pk,), pk, pk, at, spoils=[pk], needs=[[pk]]) for pk, at in times]
            print(f"{shape}, {size:,} failures: {cpu_seconds(partial(group, troubles, links(size))):.3f} s")


def in_a_storm() -> None:
    from django.core.management import call_command
    from django.db import transaction

    from alerts.causes.regroup import regroup
    from tests.support.factories import report, run

    call_command("migrate", verbosity=0)
    for name, error in ERRORS.items():
        with transaction.atomic():
            runs = [run(f"w{number % 1000}", error=error) for number in range(10_000)]
            intake, grouping = cpu_seconds(partial(report, *runs)), cpu_seconds(regroup)
            print(
                f"10,000 failures with {name}: {intake:.3f} s to store and judge, {grouping:.3f} s to group"
            )
            transaction.set_rollback(True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(
            DJANGO_SETTINGS_MODULE="config.settings",
            TOCSIN_HOME=home,
            DATABASE_URL=f"sqlite:///{home}/benchmark.sqlite3",
        )
        django.setup()
        in_a_storm()
        alone()
