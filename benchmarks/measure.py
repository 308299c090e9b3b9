"""What every row is given, how it times, and what it yields."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psycopg

from benchmarks.systems import System
from benchmarks.systems.tocsin import Embedded
from benchmarks.traffic import Receiver
from benchmarks.workloads import workflow
from tests.support.instance import Instance
from tests.support.servers import Postgres


class Figure(NamedTuple):
    name: str
    values: list[float]
    higher_is_better: bool = True


class Table(NamedTuple):
    """Detail that is printed apart from the figures."""

    title: str
    rows: list[list[str]]  # the first is the header


@dataclass
class Bench:
    postgres: Postgres
    receiver: Receiver
    seed: int
    repeats: int
    scale: float
    cpu: bool
    keep: Path
    only: str

    def repeat(self, measure: Callable[[], float]) -> list[float]:
        """The first round only warms up."""
        measure()
        self._gather_statistics()
        return [measure() for _ in range(self.repeats)]

    def _gather_statistics(self) -> None:
        """For each database in use. PostgreSQL does so by itself, but only after a minute."""
        with psycopg.connect(self.postgres.url()) as server:
            names = server.execute(
                "SELECT DISTINCT datname FROM pg_stat_activity WHERE datname <> 'postgres'"
            )
            for (name,) in names:
                with psycopg.connect(self.postgres.url(name)) as database:
                    database.execute("ANALYZE")

    def sized(self, number: int) -> int:
        return max(1, round(number * self.scale))

    def webhooks(self, workflows: int, hooks: int) -> dict[str, str]:
        return {workflow(number): f"{self.receiver.url}/hook/{number % hooks}" for number in range(workflows)}

    def inside(self, instance: Instance, function: str, **arguments: Any) -> Any:
        """Call `module.function` of `benchmarks.inside` in a process that has the instance's database."""
        call = {"function": function, "arguments": arguments, "cpu": self.cpu}
        command = [sys.executable, "-m", "benchmarks.inside", json.dumps(call)]
        done = subprocess.run(
            command, env=instance.environment, cwd=instance.home, check=True, stdout=subprocess.PIPE
        )
        return json.loads(done.stdout)


Row = Callable[[Bench, Any], Iterator[Figure | Table]]


def ours(row: Row) -> Row:
    """For work that no peer does."""

    @wraps(row)
    def skipping_peers(bench: Bench, kind: type[System]) -> Iterator[Figure | Table]:
        if issubclass(kind, Embedded):
            yield from row(bench, kind)

    return skipping_peers


def seconds(action: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    began = clock()
    action()
    return clock() - began


def with_spread(values: list[float]) -> str:
    def short(value: float) -> str:
        return f"{value:,.0f}" if value >= 20 else f"{value:.1f}" if value >= 2 else f"{value:.3g}"

    least, most = short(min(values)), short(max(values))
    return least if least == most else f"{short(median(values))} ({least} to {most})"
