"""How a workflow stands: by its latest run, a run that it missed, and what the detectors make of it."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from django.db.models import Q

from alerts.detection.smart.detectors import PatternStatus
from alerts.detection.smart.models import Pattern
from alerts.facts.workflows.models import ALERTING, UNDER_WAY, RunStatus
from alerts.incidents.alerts.models import SMART_KINDS, Alert, Kind, State
from alerts.incidents.alerts.models.sorts import of_sorts
from deliveries.db.rare_values import among

Status = Literal["failing", "warning", "running", "successful", "skipped", "new"]
LABELS: dict[Status, str] = {
    "failing": "Failing",
    "warning": "Warning",
    "running": "Running",
    "successful": "Successful",
    "skipped": "Skipped",
    "new": "No runs yet",
}
_RUNS: dict[Status, Collection[str]] = {
    "failing": ALERTING,
    "running": UNDER_WAY,
    "successful": [RunStatus.SUCCESSFUL],
    "skipped": [RunStatus.SKIPPED],
}
_UNHEALTHY = [PatternStatus.WARNING.value, PatternStatus.CRITICAL.value]


class Trouble(NamedTuple):
    """What is wrong that no run's status shows."""

    missed_run: bool = False
    pattern_status: str | None = None  # of its gravest entity, unless all are healthy

    @property
    def status(self) -> Status | None:
        if self.missed_run or self.pattern_status == PatternStatus.CRITICAL:
            return "failing"
        return "warning" if self.pattern_status else None


def troubles(ids: Collection[int] | None = None) -> dict[int, Trouble]:
    """Of those of these workflows, or of all, that have any."""
    alerts = Alert.objects.filter(of_sorts([], [Kind.RUN_MISSED, *sorted(SMART_KINDS)]))
    alerts = alerts.filter(state__in=(State.OPEN, State.ACKNOWLEDGED))
    patterns = Pattern.objects.filter(
        among("status", _UNHEALTHY, PatternStatus.HEALTHY.value), monitored=True
    )
    if ids is not None:
        alerts, patterns = alerts.filter(asset__among=ids), patterns.filter(entity__asset__among=ids)
    kinds = set(alerts.values_list("asset", "kind"))
    missed = {pk for pk, kind in kinds if kind == Kind.RUN_MISSED}
    # An alert that someone has reopened is open although its detector is content.
    gravest = {pk: PatternStatus.WARNING.value for pk, kind in kinds if kind != Kind.RUN_MISSED}
    statuses = set(patterns.values_list("entity__asset", "status"))
    gravest |= dict(sorted(statuses, key=lambda row: _UNHEALTHY.index(row[1])))
    return {pk: Trouble(pk in missed, gravest.get(pk)) for pk in missed | gravest.keys()}


def status_of(latest_run: str | None, trouble: Trouble) -> Status:
    by_run: Status = next((status for status, runs in _RUNS.items() if latest_run in runs), "new")
    return by_run if by_run == "failing" else trouble.status or by_run


def status_conditions() -> dict[Status, Q]:
    """`status_of`, for a query over workflows."""
    found = troubles()
    by_run = {status: Q(latest__status__in=sorted(runs)) for status, runs in _RUNS.items()}
    by_run["new"] = Q(latest__isnull=True)
    failing = Q(id__among=[pk for pk, trouble in found.items() if trouble.status == "failing"])
    warning = Q(id__among=[pk for pk, trouble in found.items() if trouble.status == "warning"])
    return {status: condition & ~failing & ~warning for status, condition in by_run.items()} | {
        "failing": by_run["failing"] | failing,
        "warning": warning & ~by_run["failing"],
    }
