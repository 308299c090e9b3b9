"""The runs that one transaction works on, and the trees that they form."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from alerts.intake.openlineage.models import LineageRun
from alerts.intake.openlineage.spec import JobName
from deliveries.db.sql import upsert_rows

MAX_DEPTH = 32  # a run further down is the root of a tree of its own
_FIELDS = [field.name for field in LineageRun._meta.concrete_fields]


class Forest:
    """Reads each run once, and writes those that changed. Use it under the catalog's lock."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.runs: dict[str, LineageRun] = {}
        self._stored: dict[str, list[Any]] = {}

    def take(self, rows: QuerySet[LineageRun]) -> list[LineageRun]:
        """The rows as they stand here, with their ancestors loaded."""
        found = taken = self._remember(rows)
        while missing := {run.parent for run in taken if run.parent and run.parent not in self.runs}:
            taken = self._remember(LineageRun.objects.filter(run_id__among=missing))
        return found

    def named(self, run_id: str, job: JobName, environment: str) -> LineageRun:
        if run_id not in self.runs:
            self.runs[run_id] = LineageRun(
                run_id=run_id,
                root=run_id,
                namespace=job.namespace,
                job=job.name,
                environment=environment,
                changed_at=self.now,
            )
        return self.runs[run_id]

    def attach(self, run: LineageRun, parent: LineageRun) -> None:
        above = [parent, *self.ancestors(parent)]
        if run not in above and len(above) < MAX_DEPTH:
            run.parent = parent.run_id

    def ancestors(self, run: LineageRun) -> Iterator[LineageRun]:
        while run.parent:
            yield (run := self.runs[run.parent])

    def root_of(self, run: LineageRun) -> LineageRun:
        return [run, *self.ancestors(run)][-1]

    def find_roots(self) -> None:
        """A parent's own event may come after its children's, and move them all to another tree."""
        moved = [run for run in self.runs.values() if run.root != self.root_of(run).run_id]
        level, seen = {run.run_id for run in moved} & self._stored.keys(), set()
        while level:
            seen |= level
            level = {
                run.run_id for run in self._remember(LineageRun.objects.filter(parent__among=level))
            } - seen
        for run in self.runs.values():
            run.root = self.root_of(run).run_id
            if run.parent:
                run.due_at = None

    def changed(self) -> list[LineageRun]:
        return [run for run in self.runs.values() if _values(run) != self._stored.get(run.run_id)]

    def save(self) -> None:
        rows = {run.run_id: _values(run) for run in self.changed()}
        upsert_rows(LineageRun, _FIELDS, list(rows.values()))
        self._stored |= rows

    def _remember(self, rows: Iterable[LineageRun]) -> list[LineageRun]:
        found = []
        for row in rows:
            if row.run_id not in self.runs:
                self.runs[row.run_id], self._stored[row.run_id] = row, _values(row)
            found.append(self.runs[row.run_id])
        return found


def _values(run: LineageRun) -> list[Any]:
    return [getattr(run, name) for name in _FIELDS]
