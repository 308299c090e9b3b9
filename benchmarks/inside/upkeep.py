"""The failure check and retention, given the same work whatever is stored. Each try is rolled back."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

from django.conf import settings

from alerts.detection.check.check import run_check
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import Run
from alerts.system.retention.pruning import prune
from benchmarks.inside import clock
from benchmarks.inside.history import ERROR
from benchmarks.inside.survey import timed
from tests.support.factories import report, run
from tests.support.transactions import undone


def check(repeats: int) -> list[float]:
    """After one workflow in ten has failed."""
    failing = list(Asset.objects.filter(type="pipeline").order_by("id").values_list("name", "source"))[::10]

    @contextmanager
    def after_failures() -> Iterator[None]:
        with undone():
            report(*(run(name, source=source, run_id="new", error=ERROR) for name, source in failing))
            yield

    def work() -> None:
        if (found := run_check("the benchmark").new_alerts) < len(failing):
            raise RuntimeError(f"The check found {found} of {len(failing)} failures")

    return list(timed(work, repeats, after_failures)["ms"])


def retention(repeats: int) -> list[float]:
    """An hourly turn. In CPU time with the database's, because it pauses between its steps."""
    clock.count_cpu()
    times = Run.objects.order_by("at").values_list("at", flat=True)
    oldest = times[0]

    @contextmanager
    def pruned() -> Iterator[None]:
        with undone():
            yield
            if times[0] == oldest:
                raise RuntimeError("Retention left the oldest run")

    # The first hour's alerts are resolved by then, so they go with their runs, incidents and messages.
    moment = oldest + timedelta(minutes=61) + settings.KEEP_HISTORY
    return list(timed(partial(prune, moment), repeats, pruned)["ms"])
