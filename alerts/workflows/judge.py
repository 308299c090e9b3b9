"""What new runs mean: a failure raises an alert, and a success resolves the failures before it."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef, Q

from alerts.expectations.judge import judge_expectations
from alerts.inbox.models import ALERT_WINDOW, Alert, Kind
from alerts.inbox.raising import Finding, raise_alerts, resolve, reword
from alerts.rules.run_findings import wanted_run_findings
from alerts.workflows.models import ALERTING, Run, RunStatus, WorkflowStatus
from channels.message import Severity
from channels.text import cut, headline
from deliveries.sql import upsert_rows

PROBLEM = "run"
_VERDICTS: dict[str, tuple[Severity, str]] = {
    RunStatus.FAILED: (Severity.CRITICAL, "failed"),
    RunStatus.RUNNING_ERROR: (Severity.CRITICAL, "is running with errors"),
    RunStatus.ABORTED: (Severity.WARNING, "was aborted"),
    RunStatus.PARTIAL_SUCCESS: (Severity.WARNING, "succeeded only in part"),
}


class JudgedRun(NamedTuple):
    id: int
    asset_id: int
    status: str
    at: datetime


def judge_runs(run_ids: Collection[int], now: datetime) -> None:
    runs = list(map(JudgedRun._make, Run.objects.filter(id__among=run_ids).values_list(*JudgedRun._fields)))
    _note_latest(runs)
    judge_expectations({run.id: run.asset_id for run in runs}, now)
    failures = _findings([run.id for run in runs if run.status in ALERTING])
    raised = raise_alerts(failures, now)
    raise_alerts(wanted_run_findings(runs), now)
    # A further report on a run that has its alert may bring the error or the final status.
    reword([failure for failure in failures if failure.key not in raised])
    _resolve_recovered(
        {run.asset_id for run in runs if run.status == RunStatus.SUCCESSFUL}, raised.values(), now
    )


def _note_latest(runs: Collection[JudgedRun]) -> None:
    names = ("asset_id", "run_id", "status", "at", "succeeded_at")
    stored = WorkflowStatus.objects.filter(asset__among={run.asset_id for run in runs})
    latest = {row[0]: row for row in stored.values_list(*names)}
    changed = {}
    for run in runs:
        _, run_id, status, at, succeeded_at = latest.get(run.asset_id) or (None, run.id, "", run.at, None)
        if run.id == run_id or (run.at, run.id) > (at, run_id):
            run_id, status, at = run.id, run.status, run.at
        if run.status == RunStatus.SUCCESSFUL:
            succeeded_at = max(run.at, succeeded_at or run.at)
        latest[run.asset_id] = changed[run.asset_id] = (run.asset_id, run_id, status, at, succeeded_at)
    upsert_rows(WorkflowStatus, names, list(changed.values()))


def _findings(run_ids: Collection[int]) -> list[Finding]:
    if not run_ids:
        return []
    failures = Run.objects.filter(id__among=run_ids, will_retry=False).values_list(
        "id", "asset_id", "asset__name", "status", "error", "at", "reported_at"
    )
    return [
        Finding(
            key=f"run:{pk}",
            asset_id=asset_id,
            kind=Kind.RUN_FAILED,
            problem=PROBLEM,
            severity=_VERDICTS[status][0],
            title=f"{name} {_VERDICTS[status][1]}",
            summary=cut(headline(error), 500),
            occurred_at=at,
            run_id=pk,
        )
        for pk, asset_id, name, status, error, at, reported_at in sorted(
            failures, key=lambda row: (row[5], row[0])
        )
        # What was history when it was reported is stored, and no more.
        if status in ALERTING and reported_at - at <= ALERT_WINDOW
    ]


def _resolve_recovered(succeeded: Collection[int], raised: Iterable[int], now: datetime) -> None:
    """New alerts are looked at too, because a success may be reported before the failure that it follows."""
    retried_well = Run.objects.filter(
        asset=OuterRef("asset"),
        run_id=OuterRef("run__run_id"),
        attempt__gte=OuterRef("run__attempt"),
        status=RunStatus.SUCCESSFUL,
    )
    recovered = Alert.objects.filter(Q(run__at__lt=F("asset__latest__succeeded_at")) | Exists(retried_well))
    candidates = Alert.objects.unresolved().filter(asset__among=succeeded, problem=PROBLEM)
    ids = {*raised, *(candidates.values_list("id", flat=True) if succeeded else ())}
    if ids:
        resolve(recovered.filter(id__among=ids), now)
