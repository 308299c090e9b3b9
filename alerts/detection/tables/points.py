"""What a report holds for each monitor of its table."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from alerts.detection.tables.models import Measure
from alerts.facts.events.models import Event, EventType

MOST_METRICS = 100  # that are watched, for each table and source
BUILDS = "builds"
_COUNTING = (EventType.TABLE_METRICS, EventType.TABLE_BUILD)


class Series(NamedTuple):
    asset: int
    source: str
    measure: str
    name: str = ""


class Report(NamedTuple):
    id: int
    table_id: int
    type: str
    source: str
    at: datetime
    reported_at: datetime
    late_at: datetime | None
    is_bot: bool
    data: dict[str, Any]

    @property
    def is_build(self) -> bool:
        return self.type == EventType.TABLE_BUILD

    @property
    def is_observed(self) -> bool:
        return self.type == EventType.TEST_RESULT or bool(self.data.get("observed"))

    @property
    def rows_written(self) -> float | None:
        # OpenLineage's events had it only among their metrics at first.
        metrics = {} if self.is_observed else self.data["metrics"]
        written: float | None = self.data.get("rows_written", metrics.get("rows_written"))
        return written

    @property
    def tells_of_load(self) -> bool:
        """Otherwise only a change of its count shows one."""
        return self.is_build or "loaded_at" in self.data or self.rows_written is not None


class Point(NamedTuple):
    at: datetime  # of the load
    value: float | None  # for freshness, the table's count
    report: Report
    is_limited: bool = False  # by `min_rows`


def reports_among(events: QuerySet[Event], most: int | None = None) -> list[Report]:
    """Newest first. A check of freshness knows when its table was loaded, too."""
    checks = Q(type=EventType.TEST_RESULT, table__isnull=False, data__has_key="loaded_at")
    found = events.filter(Q(type__in=_COUNTING) | checks).annotate(of_table=Coalesce("table", "asset"))
    rows = found.order_by("-at", "-id").values_list("id", "of_table", *Report._fields[2:])
    return list(map(Report._make, rows[:most]))


def points_of(report: Report, watched: Sequence[str]) -> Iterator[tuple[Series, Point]]:
    data, written = report.data, report.rows_written
    # A reporter's clock may be ahead.
    at = min(datetime.fromisoformat(data["loaded_at"]), report.at) if "loaded_at" in data else report.at
    total, table = data.get("row_count"), (report.table_id, report.source)
    if report.tells_of_load or total is not None:
        yield Series(*table, Measure.FRESHNESS), Point(at, total, report)
    if written is not None:
        # Two jobs write different amounts, but a model's builds are alike whichever command ran them.
        name = BUILDS if report.is_build else data.get("workflow", "")
        yield Series(*table, Measure.ROWS_WRITTEN, name), Point(at, written, report, not report.is_observed)
    seen_at = report.at if report.is_observed else at
    if total is not None:
        point = Point(seen_at, total, report, written is None or report.is_observed)
        yield Series(*table, Measure.ROW_COUNT, BUILDS if report.is_build else ""), point
    if watched:
        names = [name for name in data.get("metrics", ()) if any(fnmatchcase(name, p) for p in watched)]
        for name in sorted(names)[:MOST_METRICS]:
            yield Series(*table, Measure.METRIC, name), Point(report.at, data["metrics"][name], report)
