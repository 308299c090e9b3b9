"""Loading a file of runs: all of it is checked before any of it is stored."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import IO, Any

from django.utils import timezone
from pydantic import ValidationError

from alerts.inbox.models import ALERT_WINDOW
from alerts.intake.files import FileError
from alerts.intake.judging import judge_backlog
from alerts.workflows.models import UNDER_WAY
from alerts.workflows.reports import RUN_REPORTS, BareRunReport
from alerts.workflows.store import store_runs
from channels.text import clean

# A transaction each, so that a server on the same SQLite file gets its turns in between.
ROWS_AT_ONCE = 2_000


@dataclass
class Import:
    """Checked rows wait in `spool`, a temporary file, so that memory does not grow with their number."""

    spool: IO[bytes]
    rows: int = 0
    stored: int = 0
    ended_at_start: int = 0  # old runs without an end
    ended_now: int = 0  # ended runs without any time

    def check(self, name: str, records: Iterator[tuple[int, dict[str, Any]]]) -> None:
        """Raises `FileError`."""
        long_ago = timezone.now() - ALERT_WINDOW
        while batch := list(islice(records, ROWS_AT_ONCE)):
            runs = [run for _, run in batch]
            try:
                reports = RUN_REPORTS.validate_python(runs)
            except ValidationError as error:
                problem = error.errors()[0]
                index, field, *_ = problem["loc"]
                cause = clean(problem["msg"]).removeprefix("Value error, ")
                raise FileError(name, batch[int(index)][0], f"{field}: {cause}") from None
            for run, report in zip(runs, reports, strict=True):
                if report.ended_at is None and report.status not in UNDER_WAY:
                    self._date(run, report, long_ago)
            pickle.dump(runs, self.spool)
            self.rows += len(runs)

    def store(self, progress: Callable[[int], object]) -> None:
        self.spool.seek(0)
        while self.stored < self.rows:
            reports = RUN_REPORTS.validate_python(pickle.load(self.spool))
            store_runs(reports)
            self.stored += len(reports)
            judge_backlog()
            progress(len(reports))

    def _date(self, run: dict[str, Any], report: BareRunReport, long_ago: datetime) -> None:
        """A report without an end has just ended. That would make alerts of last month's failures."""
        if report.started_at is None:
            self.ended_now += 1
        elif report.started_at < long_ago:
            run["ended_at"] = report.started_at
            self.ended_at_start += 1
