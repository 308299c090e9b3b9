"""Installations with no server or worker on them: empty, or filled and kept for the next run."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.measure import Bench
from benchmarks.systems.tocsin import Embedded, Production
from tests.support.instance import Instance
from tests.support.servers import Postgres

KEEP = Path(tempfile.gettempdir(), "tocsin-survey")


@contextmanager
def empty(bench: Bench, kind: type[Embedded]) -> Iterator[Instance]:
    database = {"DATABASE_URL": bench.postgres.new_database()} if kind is Production else {}
    with tempfile.TemporaryDirectory() as home, Instance(home, **database) as instance:
        yield instance


def large_size(bench: Bench, **changes: int) -> dict[str, int]:
    size = {"workflows": bench.sized(5_000), "runs_each": 200, "rules": bench.sized(1_000), "log_rows": 10}
    return size | changes


@contextmanager
def kept(bench: Bench, kind: type[Embedded], size: dict[str, int]) -> Iterator[Instance]:
    """An installation of that size. It is built once a day, because pages look at the last hours."""
    today = bench.keep / f"built-{datetime.now(UTC):%F}"
    for older in set(bench.keep.glob("built-*")) - {today}:
        shutil.rmtree(older)
    folder = today / "-".join(map(str, [kind.__name__.lower(), bench.seed, *size.values()]))
    built = folder / "built"
    if not built.exists():
        shutil.rmtree(folder, ignore_errors=True)
    with ExitStack() as stack:
        instance = stack.enter_context(Instance(folder / "home"))
        if kind is Production:
            (folder / "postgres").mkdir(exist_ok=True)
            instance.environment["DATABASE_URL"] = stack.enter_context(Postgres(folder / "postgres")).url()
        if not built.exists():
            bench.inside(instance, "data.build", seed=bench.seed, **size)
            built.touch()
        yield instance
