"""What new runs mean for their workflows' expectations."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from operator import attrgetter

from django.db.models import F, QuerySet

from alerts.common.alert_window import is_history
from alerts.detection.expectations import findings
from alerts.detection.expectations.models import Expectation
from alerts.detection.expectations.schedules import EARLY
from alerts.facts.workflows.models import Run, RunStatus, RunTiming
from alerts.incidents.alerts.models import EXPECTATION_KINDS, Alert, Kind
from alerts.routing.raising import Finding, raise_alerts, resolve
from deliveries.db.compiled import compiled
from deliveries.db.sql import update_rows


def judge_expectations(workflow_of_run: Mapping[int, int], now: datetime) -> None:
    expectations = {expected.pk: expected for expected in _in_force(set(workflow_of_run.values()))}
    if not expectations:
        return
    watched = [pk for pk, asset_id in workflow_of_run.items() if asset_id in expectations]
    runs = Run.objects.filter(id__among=watched).timings()
    found: list[Finding] = []
    good: dict[int, RunTiming] = {}  # each workflow's latest success that was not too short
    in_time: dict[int, RunTiming] = {}  # and its latest that was not too long either
    for run in sorted(runs, key=attrgetter("at")):
        expected = expectations[run.asset_id]
        expected.last_start = max(run.begun_at, expected.last_start or run.begun_at)
        if run.status == RunStatus.SUCCESSFUL:
            verdicts = list(_lengths(expected, run))
            if not is_history(run.at, run.reported_at, run.late_at):
                found += verdicts
            if all(verdict.kind != Kind.RUN_TOO_SHORT for verdict in verdicts):
                good[run.asset_id] = run
            if not verdicts:
                in_time[run.asset_id] = run

    rows = [(e.pk, e.last_start, min(now, e.look_at or now)) for e in expectations.values()]
    update_rows(Expectation, ["asset", "last_start", "look_at"], rows)
    raise_alerts(found, now)
    _resolve(good, in_time, expectations, now)


@compiled
def _in_force(workflow_ids: Collection[int]) -> QuerySet[Expectation]:
    return Expectation.objects.filter(asset__among=workflow_ids, paused=False).select_related("asset")


def _lengths(expected: Expectation, run: RunTiming) -> Iterator[Finding]:
    if run.started_at and run.ended_at and run.ended_at >= run.started_at:
        length = run.ended_at - run.started_at
        if expected.longest and length > expected.longest:
            yield findings.overlong(expected, run, run.started_at, expected.longest)
        if expected.shortest and length < expected.shortest:
            yield findings.too_short(expected, run, length, expected.shortest)


def _resolve(
    good: Mapping[int, RunTiming],
    in_time: Mapping[int, RunTiming],
    expectations: Mapping[int, Expectation],
    now: datetime,
) -> None:
    if not good:
        return
    unresolved = Alert.objects.unresolved().filter(asset__among=good, kind__in=EXPECTATION_KINDS)
    ended = []
    for alert in unresolved.annotate(run_reported_at=F("run__reported_at"), run_ended_at=F("run__ended_at")):
        # That a run is still going ends with that run. That it took too long ends only with a good one.
        took_too_long = (
            alert.kind == Kind.RUN_OVERLONG
            and alert.run_ended_at
            and alert.run_reported_at <= alert.raised_at
        )
        run = (in_time if took_too_long else good).get(alert.asset_id)
        if run and _is_over(alert, expectations[alert.asset_id], run):
            ended.append(alert.pk)
    if ended:
        resolve(Alert.objects.filter(id__among=ended), now)


def _is_over(alert: Alert, expected: Expectation, good: RunTiming) -> bool:
    """The report of a run that was on time may itself be late."""
    if alert.kind != Kind.RUN_MISSED:
        return good.at >= alert.occurred_at or good.id == alert.run_id
    # The end of an earlier run shows no new start, and this absence could not be raised again.
    has_started = alert.key != findings.absence_key(expected)
    return has_started and good.at >= datetime.fromisoformat(alert.details["due_at"]) - EARLY
