"""What new runs mean: a failure raises an alert, and a success resolves the failures before it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

from django.db.models import F, OuterRef, Q, QuerySet, Subquery

from alerts.detection.builds.findings import build_findings
from alerts.detection.builds.judge import (
    alerts_on_what_was_built,
    follow_manifests,
    resolve_built,
    with_their_ends,
)
from alerts.detection.expectations.judge import judge_expectations
from alerts.detection.rules.run_findings import wanted_run_findings
from alerts.detection.workflows.latest import FailedRun, JudgedRun, Place, failed_runs, note_latest
from alerts.facts.catalog.severity import failure_severity
from alerts.facts.workflows.attempts import partition_succeeded, retried_well
from alerts.facts.workflows.models import ALERTING, Run, RunStatus, Step, failure_key
from alerts.incidents.alerts.models import Alert, Kind
from alerts.incidents.alerts.recovery import Failure, recovery_times
from alerts.incidents.alerts.signatures import signature_of_run
from alerts.incidents.causes.models import note_change
from alerts.routing.raising import Finding, raise_alerts, resolve, reword
from channels.message import Severity
from channels.text import cut, headline
from deliveries.db.compiled import compiled

PROBLEM = "run"
_NEVER = datetime.max.replace(tzinfo=UTC)
_NO_PLACE = Place()  # for a run that has its alert already
# The worst that each status can be, and its verb.
VERDICTS: dict[str, tuple[Severity, str]] = {
    RunStatus.FAILED: (Severity.CRITICAL, "failed"),
    RunStatus.RUNNING_ERROR: (Severity.CRITICAL, "is running with errors"),
    RunStatus.ABORTED: (Severity.WARNING, "was aborted"),
    RunStatus.PARTIAL_SUCCESS: (Severity.WARNING, "succeeded only in part"),
}


def judge_runs(run_ids: Collection[int], now: datetime) -> None:
    runs = list(map(JudgedRun._make, _runs(run_ids, min(run_ids, default=0), max(run_ids, default=0))))
    failed = failed_runs([run.id for run in runs if run.status in ALERTING])
    places = note_latest(runs, failed, now)
    # A late success may clear a suspected cause. A new failure is noted with its alert.
    if times := [run.at for run in runs if run.id not in places or run.selective is not None]:
        note_change(min(times))
    judge_expectations({run.id: run.asset_id for run in runs}, now)
    failures, succeeded = _findings(failed, places), _last_successes(runs)
    building = {run.id: run for run in runs if run.selective is not None}
    at_stake: list[int] = []
    if building:
        of_tables, at_stake = _judge_builds(building, failed, now)
        failures = with_their_ends([*of_tables, *failures], {run.id for run in failed} & building.keys(), now)
    # A partition that failed before these successes, and outlasts them, keeps its incident open.
    # So does a run that mends one table and breaks another.
    mended_at = dict.fromkeys((run.asset_id for run in building.values()), _NEVER) | succeeded
    raised = raise_alerts(
        [
            f
            for f in failures
            if not f.resolved_at and f.occurred_at < mended_at.get(f.asset_id, f.occurred_at)
        ],
        now,
    )
    # Before the other failures, so that one after the recovery reopens its incident.
    _resolve_recovered(succeeded, at_stake, now)
    raised |= raise_alerts([failure for failure in failures if failure.key not in raised], now)
    if others := [run for run in runs if run.status not in ALERTING]:
        raise_alerts(wanted_run_findings(others), now)
    # A further report on a run that has its alert may bring the error or the final status.
    reword([failure for failure in failures if failure.key not in raised])


@compiled
def _runs(run_ids: Collection[int], first: int, last: int) -> QuerySet[Any, Any]:
    # Without their range, PostgreSQL would read the whole table for thousands of ids. With it, it expects
    # far too few rows, so a query that joins must do without.
    return Run.objects.filter(id__among=run_ids, id__range=(first, last)).values_list(*JudgedRun._fields)


def _judge_builds(
    building: Mapping[int, JudgedRun], failed: Sequence[FailedRun], now: datetime
) -> tuple[list[Finding], list[int]]:
    """The findings on tables, and the earlier alerts that these runs may have ended."""
    workflows = {run.asset_id for run in building.values()}
    retired = follow_manifests(workflows, now)
    on_built = alerts_on_what_was_built(workflows, min(run.at for run in building.values()), retired)
    corrected = Alert.objects.unresolved_builds().filter(run__among=building)
    findings = build_findings([run.id for run in failed if run.id in building and not run.is_history])
    return findings, [pk for alerts in (on_built, corrected) for pk in alerts.values_list("id", flat=True)]


def _last_successes(runs: Collection[JudgedRun]) -> dict[int, datetime]:
    successful = RunStatus.SUCCESSFUL.value
    return {run.asset_id: run.at for run in sorted(runs, key=attrgetter("at")) if run.status == successful}


def _failure(run: FailedRun) -> Failure:
    return Failure(run.asset_id, run.at, run.partition)


def _findings(failed: Sequence[FailedRun], places: Mapping[int, Place]) -> list[Finding]:
    news = [run for run in failed if not run.is_history]
    over = [_failure(run) for run in news if places.get(run.id, _NO_PLACE).resolved_at]
    recovered = recovery_times(over, _successes())
    findings, steps = [], defaultdict(list)
    for run_id, name in _failed_steps([run.id for run in news]):
        steps[run_id].append(name)
    for run in news:
        summary = cut(headline(run.error), 500)
        (at_most, verb), place = VERDICTS[run.status], places.get(run.id, _NO_PLACE)
        findings.append(
            Finding(
                key=failure_key(run.id),
                asset_id=run.asset_id,
                kind=Kind.RUN_FAILED,
                problem=PROBLEM,
                severity=failure_severity(run.severity, at_most),
                title=f"{run.name} {verb}",
                summary=summary,
                signature=signature_of_run(summary, steps.get(run.id, ())),
                occurred_at=run.at,
                run_id=run.id,
                streak=place.streak,
                succeeded_at=place.succeeded_at,
                withheld_for=place.withheld_for,
                resolved_at=place.resolved_at,
                recovered_at=recovered.get(_failure(run)) if recovered else None,
                late_at=run.late_at,
            )
        )
    return findings


@compiled
def _failed_steps(run_ids: Collection[int]) -> QuerySet[Any, Any]:
    return Step.objects.filter(run__among=run_ids, status__in=ALERTING).values_list("run", "name")


def _successes() -> QuerySet[Run]:
    return Run.objects.filter(status=RunStatus.SUCCESSFUL)


def _resolve_recovered(succeeded: Collection[int], at_stake: Collection[int], now: datetime) -> None:
    """Where steps name assets, those decide. For the other runs, any later success does."""
    by_steps, ids = set(at_stake), set[int]()
    for pk, selective in _unresolved_of(succeeded) if succeeded else ():
        (ids if selective is None else by_steps).add(pk)
    if by_steps:
        ids |= resolve_built(by_steps, now)
    if ids and (recovered := [pk for (pk,) in _recovered(ids)]):
        resolve(Alert.objects.filter(id__among=recovered), now, _successes())


@compiled
def _unresolved_of(workflow_ids: Collection[int]) -> QuerySet[Any, Any]:
    of_runs = Alert.objects.unresolved().filter(asset__among=workflow_ids, problem=PROBLEM)
    of_tables = Alert.objects.unresolved_builds().filter(run__asset__among=workflow_ids)
    # For a join, PostgreSQL would read every run.
    names = ("id", Subquery(Run.objects.filter(pk=OuterRef("run")).values("selective")))
    return of_runs.values_list(*names).union(of_tables.values_list(*names), all=True)


@compiled
def _recovered(alert_ids: Collection[int]) -> QuerySet[Any, Any]:
    ran_well_since = Q(run__partition=None, run__at__lt=F("asset__latest__succeeded_at"))
    recovered = ran_well_since | partition_succeeded("run__") | retried_well("run__")
    return Alert.objects.filter(recovered, id__among=alert_ids).values_list("id")
