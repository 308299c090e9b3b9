"""Commands, each from its start to its end, beside a running server."""

import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial

import psutil

from benchmarks.files import write_history, write_target
from benchmarks.measure import Bench, Figure, ours, seconds
from benchmarks.systems import Setup
from benchmarks.systems.tocsin import Embedded
from benchmarks.targets import START
from tests.support.instance import TOCSIN


def milliseconds(system: Embedded, *command: object) -> float:
    options = {"env": system.instance.environment, "cwd": system.folder, "stdout": subprocess.DEVNULL}
    return 1e3 * seconds(partial(subprocess.run, list(map(str, command)), check=True, **options))


@ours
def wrapper(bench: Bench, kind: type[Embedded]) -> Iterator[Figure]:
    with kind(bench.postgres, Setup()) as system:
        for name, command in {
            START: (sys.executable, "-c", "import urllib.request"),
            "`tocsin run W -- true`, ms": (*TOCSIN, "run", "W", "--", "true"),
            "`tocsin status`, ms": (*TOCSIN, "status"),
            "`tocsin export` with nothing to export, ms": (*TOCSIN, "export"),
        }.items():
            yield Figure(name, bench.repeat(partial(milliseconds, system, *command)), higher_is_better=False)
        if (stored := system.count("workflows_run")) != bench.repeats + 1:
            raise RuntimeError(f"{stored} runs were stored")


@ours
def dbt(bench: Bench, kind: type[Embedded]) -> Iterator[Figure]:
    """A manifest of 50 MB, with a result for each of its 10,000 nodes."""
    nodes = bench.sized(10_000)
    with kind(bench.postgres, Setup()) as system:

        def report() -> float:
            write_target(system.folder, nodes)
            return milliseconds(system, *TOCSIN, "report_dbt", system.folder)

        first = report()
        load = (sys.executable, "-c", "import json, requests; json.load(open('manifest.json'))")
        for name, values in {
            "`tocsin report_dbt` for a new project, ms": [first],
            "`tocsin report_dbt`, ms": [report() for _ in range(bench.repeats)],
            "Importing requests and `json.load` of the manifest, ms": bench.repeat(
                partial(milliseconds, system, *load)
            ),
        }.items():
            yield Figure(name, values, higher_is_better=False)
        if (assets := system.count("catalog_asset")) < nodes:
            raise RuntimeError(f"{assets} assets for {nodes} nodes")


@ours
def importing(bench: Bench, kind: type[Embedded]) -> Iterator[Figure]:
    """A million rows, once, while the server takes a report every 100 ms."""
    rows = bench.sized(1_000_000)
    _, memory, _ = _import(bench, kind, rows // 10)
    yield Figure("An import's memory for a tenth of the rows, MB", [memory], higher_is_better=False)
    elapsed, memory, waits = _import(bench, kind, rows)
    yield Figure("An import's memory, MB", [memory], higher_is_better=False)
    yield Figure("Rows imported a second", [rows / elapsed])
    yield Figure("A report's answer during an import, ms", waits, higher_is_better=False)


def _import(bench: Bench, kind: type[Embedded], rows: int) -> tuple[float, float, list[float]]:
    with kind(bench.postgres, Setup()) as system:
        write_history(history := system.folder / "runs.csv", rows)
        began, memory, waits = time.perf_counter(), 0, []
        process = system.instance.start("import", *TOCSIN, "import_runs", history)
        while process.poll() is None:
            memory = max(memory, psutil.Process(process.pid).memory_info().rss)
            run = {"workflow": "live", "run_id": len(waits), "status": "success"}
            waits.append(1e3 * seconds(partial(system.instance.api, "runs", run)))
            time.sleep(0.1)
        elapsed = time.perf_counter() - began
        if process.returncode or system.count("workflows_run") != rows + len(waits):
            raise RuntimeError(f"The import is incomplete: {system.instance.output('import')}")
    return elapsed, memory / 1e6, waits
