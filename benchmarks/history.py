"""What a long history costs: ten million runs against a million, and an upgrade."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import psutil

from benchmarks.installations import empty, kept, large_size
from benchmarks.measure import Bench, Figure, Table, ours
from benchmarks.survey import compared
from benchmarks.systems.tocsin import Embedded, Production
from tests.support.instance import TOCSIN, Instance

TENTH, ONE, TEN = "100,000 runs", "a million runs", "ten million runs"
HOURS = {TENTH: 20, ONE: 200, TEN: 2_000}  # of 5,000 hourly workflows
CHECK, RETENTION = "The failure check at {}, ms", "A turn of retention at {}, CPU ms"
BACKUP_MEMORY, UPGRADE_MEMORY = "A backup's memory at {}, MB", "An upgrade's memory at {}, MB"
PAGES = "Ten million runs"
SILENCE = "An upgrade's longest silence, s"


class Watched(NamedTuple):
    seconds: float
    megabytes: float
    longest_silence: float


@ours
def ten_million(bench: Bench, kind: type[Embedded]) -> Iterator[Figure | Table]:
    if kind is not Production:
        return
    pages = []
    for size in (ONE, TEN):
        with kept(bench, kind, large_size(bench, runs_each=HOURS[size], log_rows=2)) as instance:
            only = f"^(?=GET ).*?(?:{bench.only})"
            pages.append(bench.inside(instance, "survey.time_all", repeats=bench.repeats, only=only))
            if bench.only:
                continue
            for name, function in {CHECK: "upkeep.check", RETENTION: "upkeep.retention"}.items():
                timings = bench.inside(instance, function, repeats=bench.repeats)
                yield Figure(name.format(size), timings, higher_is_better=False)
            backup = _watch(instance, "backup", file := instance.home / "tocsin.backup", "--force")
            for name, value in {
                "A backup at {}, s": backup.seconds,
                BACKUP_MEMORY: backup.megabytes,
                "A backup's file at {}, MB": file.stat().st_size / 1e6,
            }.items():
                yield Figure(name.format(size), [value], higher_is_better=False)
            file.unlink()
    yield from compared(PAGES, kind, *pages)


@ours
def upgrade(bench: Bench, kind: type[Embedded]) -> Iterator[Figure]:
    """`tocsin migrate`, from the first release, with a log row for each run."""
    for size in (TENTH, ONE):
        with empty(bench, kind) as instance:
            stored = {"workflows": bench.sized(5_000), "runs_each": HOURS[size], "log_rows": 10}
            bench.inside(instance, "upgrade.build", seed=bench.seed, **stored)
            done = _watch(instance, "migrate")
            if any((left := bench.inside(instance, "upgrade.left_undone")).values()):
                raise RuntimeError(f"The upgrade is incomplete: {left}")
        yield Figure(f"An upgrade at {size}, s", [done.seconds], higher_is_better=False)
        yield Figure(UPGRADE_MEMORY.format(size), [done.megabytes], higher_is_better=False)
    yield Figure(SILENCE, [done.longest_silence], higher_is_better=False)


def _watch(instance: Instance, command: str, *arguments: object) -> Watched:
    process = instance.start(command, *TOCSIN, command, *arguments)
    memory, said, spoke_at = 0, "", [time.perf_counter()]
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            memory = max(memory, psutil.Process(process.pid).memory_info().rss)
        if said != (said := instance.output(command)):
            spoke_at.append(time.perf_counter())
        time.sleep(0.05)
    spoke_at.append(time.perf_counter())
    if process.returncode:
        raise RuntimeError(f"`tocsin {command}` failed: {instance.output(command)}")
    return Watched(spoke_at[-1] - spoke_at[0], memory / 1e6, max(b - a for a, b in pairwise(spoke_at)))
