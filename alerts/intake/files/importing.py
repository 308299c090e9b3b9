"""Loading a file of runs: all of it is checked before any of it is stored."""

from collections import namedtuple
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from operator import attrgetter
from typing import IO, Any, cast

import orjson
from django.db import connection, connections
from django.db.models import Sum
from django.utils import timezone
from pydantic import ValidationError

from alerts.common.alert_window import ALERT_WINDOW
from alerts.detection.judging import judge_backlog
from alerts.facts.backlog.models import Backlog
from alerts.facts.catalog.identity import AssetKey
from alerts.facts.catalog.reporter import NO_TOKEN, Reporter
from alerts.facts.uptime.lateness import Arrival
from alerts.facts.workflows.models import UNDER_WAY
from alerts.facts.workflows.reports import RUN_REPORTS, BareRunReport
from alerts.facts.workflows.store import store_runs
from alerts.intake.files import FileError
from channels.text import clean

ROWS_AT_ONCE = 2_000  # in one transaction
# Transactions side by side, so that Python prepares one while the database works on another.
LANES = {"postgresql": 3, "sqlite": 1}
# Until so many facts wait, judging is left to the workers, which have processes of their own.
JUDGE_AT = {"postgresql": 50_000, "sqlite": 10_000}

# Stands in for a report that has been validated, which is slow to make again.
_FIELDS = dict.fromkeys(["started_at", "ended_at", *BareRunReport.model_fields])
_Checked = cast(Any, namedtuple("_Checked", _FIELDS))
_values_of = attrgetter(*_FIELDS)


@dataclass
class Import:
    """Checked rows wait in `spool`, a temporary file, so that memory does not grow with their number."""

    spool: IO[bytes]
    reporter: Reporter = NO_TOKEN
    rows: int = 0
    stored: int = 0
    ended_at_start: int = 0  # old runs without an end
    ended_now: int = 0  # ended runs without any time

    def check(self, name: str, records: Iterator[tuple[int, dict[str, Any]]]) -> None:
        """Raises `FileError` and `OutsideLimitsError`."""
        long_ago, width = timezone.now() - ALERT_WINDOW, LANES[connection.vendor]
        while batch := list(islice(records, ROWS_AT_ONCE * width)):
            try:
                reports = RUN_REPORTS.validate_python([run for _, run in batch])
            except ValidationError as error:
                problem = error.errors()[0]
                index, field, *_ = problem["loc"]
                cause = clean(problem["msg"]).removeprefix("Value error, ")
                raise FileError(name, batch[int(index)][0], f"{field}: {cause}") from None
            self.reporter.ensure_may_report(AssetKey(r.workflow, r.source, r.type) for r in reports)
            lanes: list[list[Any]] = [[] for _ in range(width)]
            for report in reports:
                if report.ended_at is None and report.status not in UNDER_WAY:
                    self._date(report, long_ago)
                # By workflow, so that each one's rows keep their order.
                lanes[hash(report.workflow) % width].append(_values_of(report))
            self.spool.write(orjson.dumps(lanes, option=orjson.OPT_APPEND_NEWLINE))
            self.rows += len(reports)

    def store(self, progress: Callable[[int], object]) -> None:
        self.spool.seek(0)
        with ExitStack() as stack:
            threads = [stack.enter_context(_database_thread()) for _ in range(LANES[connection.vendor])]
            for line in self.spool:
                waiting = Backlog.objects.aggregate(facts=Sum("size", default=0))["facts"]
                lanes = zip(threads, orjson.loads(line), strict=True)
                storing = [thread.submit(_store, rows, self.reporter) for thread, rows in lanes if rows]
                if waiting >= JUDGE_AT[connection.vendor]:
                    judge_backlog()
                for lane in storing:
                    self.stored += lane.result()
                    progress(lane.result())
        judge_backlog()

    def _date(self, report: BareRunReport, long_ago: datetime) -> None:
        """A report without an end has just ended. That would make alerts of last month's failures."""
        if report.started_at is None:
            self.ended_now += 1
        elif report.started_at < long_ago:
            report.ended_at = report.started_at
            self.ended_at_start += 1


def _store(rows: list[list[Any]], reporter: Reporter) -> int:
    moment = datetime.fromisoformat
    reports = [_Checked(start and moment(start), end and moment(end), *rest) for start, end, *rest in rows]
    store_runs(reports, arrival=Arrival(imported=True), reporters=[reporter] * len(reports))
    return len(rows)


@contextmanager
def _database_thread() -> Iterator[Executor]:
    with ThreadPoolExecutor(1) as thread:
        try:
            yield thread
        finally:
            thread.submit(connections.close_all)
