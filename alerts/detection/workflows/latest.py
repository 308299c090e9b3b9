"""Keeping each workflow's latest run and streak of failures, so that nothing has to search its history."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Exists, F, OuterRef, QuerySet
from django.db.models.functions import Coalesce

from alerts.common.alert_window import is_history
from alerts.detection.workflows.noise import Streak, after_failure, after_success, withheld_for
from alerts.facts.workflows.attempts import _EVER, partition_succeeded, retried_well
from alerts.facts.workflows.models import ALERTING, FINAL_FAILURE, Run, RunStatus, WorkflowStatus
from alerts.incidents.alerts.models import Alert, Kind
from deliveries.db.compiled import compiled
from deliveries.db.sql import upsert_rows

_IN_ORDER = attrgetter("at", "id")
_LATEST = ("asset_id", "run_id", "status", "at")
_streak_fields = attrgetter(*Streak._fields)


class JudgedRun(NamedTuple):
    id: int
    asset_id: int
    status: str
    at: datetime
    selective: bool | None = None


class FailedRun(NamedTuple):
    id: int
    asset_id: int
    status: str
    at: datetime
    reported_at: datetime
    late_at: datetime | None
    error: str
    name: str
    severity: str  # its workflow's
    alerted: bool
    retried_well: bool
    after_failures: int | None
    partition: str | None
    partition_succeeded: bool

    @property
    def is_history(self) -> bool:
        return is_history(self.at, self.reported_at, self.late_at)

    def is_over(self, streak: Streak) -> bool:
        ran_well_since = self.partition_succeeded if self.partition else streak.is_over_by(self.at)
        return self.retried_well or ran_well_since


class Place(NamedTuple):
    """Where a failure stands in its streak, and what follows from that. See `Alert` for the fields."""

    streak: int = 0
    succeeded_at: datetime | None = None
    withheld_for: str = ""
    resolved_at: datetime | None = None


def failed_runs(run_ids: Collection[int]) -> list[FailedRun]:
    if not run_ids:
        return []
    found = map(FailedRun._make, _final_runs(run_ids, min(run_ids), max(run_ids)))
    return sorted((run for run in found if run.status in ALERTING), key=_IN_ORDER)


@compiled
def _final_runs(run_ids: Collection[int], first: int, last: int) -> QuerySet[Any, Any]:
    # Without the range, PostgreSQL would read every alert.
    alerts = Alert.objects.filter(kind=Kind.RUN_FAILED, run__id__range=(first, last))
    runs = Run.objects.filter(id__among=run_ids, will_retry=False).annotate(
        name=F("asset__name"),
        severity=F("asset__severity"),
        alerted=Exists(alerts.filter(run=OuterRef("pk"))),
        retried_well=retried_well(),
        partition_succeeded=partition_succeeded(),
        after_failures=F("asset__handling__after_failures"),
    )
    return runs.values_list(*FailedRun._fields)


def note_latest(runs: Collection[JudgedRun], failed: Sequence[FailedRun], now: datetime) -> dict[int, Place]:
    """Returns the place of each new failure, by run."""
    in_order = sorted(runs, key=_IN_ORDER)
    latest, streaks = {run.asset_id: run for run in in_order}, defaultdict[int, Streak](Streak)
    judged = {run.id for run in runs}
    for known in _statuses(latest):
        pk = known.asset_id
        streaks[pk] = Streak._make(_streak_fields(known))
        if known.run_id not in judged:
            latest[pk] = max(latest[pk], JudgedRun(known.run_id, pk, known.status, known.at), key=_IN_ORDER)

    new = {run.id: run for run in failed if not run.alerted}
    results = _telling_results(in_order, new)
    successes = [result for result in results if isinstance(result, JudgedRun)]
    counted = _counted_failures(successes, streaks, new)
    verdicts = []
    for result in results:
        pk = result.asset_id
        if isinstance(result, JudgedRun):
            streaks[pk] = after_success(streaks[pk], result.at, counted.get(pk, ()))
            continue
        streaks[pk], failures = after_failure(streaks[pk], result.at)
        verdicts.append((result, failures, streaks[pk].succeeded_at))
    rows = [(pk, run.id, run.status, run.at, *streaks[pk]) for pk, run in latest.items()]
    upsert_rows(WorkflowStatus, [*_LATEST, *Streak._fields], rows)
    return {
        run.id: Place(
            streak=failures,
            succeeded_at=succeeded_at,
            withheld_for=withheld_for(failures, run.after_failures or 1),
            resolved_at=now if run.is_over(streaks[run.asset_id]) else None,
        )
        for run, failures, succeeded_at in verdicts
    }


@compiled
def _statuses(workflow_ids: Collection[int]) -> QuerySet[Any, Any]:
    stored = WorkflowStatus.objects.filter(asset__among=workflow_ids)
    return stored.values_list(*_LATEST, *Streak._fields, named=True)


def _telling_results(
    in_order: Sequence[JudgedRun], new: Mapping[int, FailedRun]
) -> list[JudgedRun | FailedRun]:
    """The new failures and the successes, in order. Of a workflow's successes in a row the last will do."""
    results: list[JudgedRun | FailedRun] = []
    succeeds_next, successful = set(), RunStatus.SUCCESSFUL.value
    for run in reversed(in_order):
        if run.id in new:
            results.append(new[run.id])
            succeeds_next.discard(run.asset_id)
        elif run.status == successful and run.asset_id not in succeeds_next:
            results.append(run)
            succeeds_next.add(run.asset_id)
    return results[::-1]


def _counted_failures(
    successes: Sequence[JudgedRun], streaks: Mapping[int, Streak], uncounted: Collection[int]
) -> dict[int, list[datetime]]:
    """When each failure was, but only in the streaks that a success reported late cuts in two."""
    times = defaultdict(list)
    if cut := {run.asset_id for run in successes if streaks[run.asset_id].is_cut_by(run.at)}:
        since = Coalesce("asset__latest__succeeded_at", _EVER)  # unlike an OR, this bounds the index scan
        runs = Run.objects.filter(FINAL_FAILURE, at__gte=since, asset__among=cut)
        for asset_id, at in runs.exclude(id__among=uncounted).values_list("asset", "at"):
            times[asset_id].append(at)
    return times
