"""Stored alerts as symptoms, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from functools import cache
from typing import Any

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce

from alerts.facts.catalog.models import CHECK_TYPES, WORKFLOW_TYPES, Asset
from alerts.facts.events.models import CheckStatus, Event
from alerts.facts.workflows.models import Run, RunStatus, Step
from alerts.incidents.alerts.models import INFORMATIONAL_KINDS, Alert, Kind
from alerts.incidents.causes.errors import telling_pattern
from alerts.incidents.causes.symptoms import LINEAGE_WINDOW, SAME_ERROR_WINDOW, Symptom
from channels.message import Severity

LOOK_BACK = 1_000  # alerts
_UNGROUPED = sorted({*INFORMATIONAL_KINDS, Kind.CHANNEL_FAILING, Kind.TOKEN_EXPIRY})
# Slow or unusual is not broken, so these may follow from a cause but never be one.
_HARMLESS = frozenset({Kind.LATENCY_PATTERN, Kind.THROUGHPUT, Kind.RUN_TOO_SHORT, Kind.SOURCE_UNREACHABLE})
_Edge = Asset.upstream.through
_FIELDS = (
    *("id", "kind", "severity", "summary", "occurred_at", "run__started_at"),
    *("asset", "asset__type", "asset__name", "asset__source", "run", "run__run_id", "run__attempt"),
)


def _in_lineage() -> Q:
    return Q(
        Exists(_Edge.objects.filter(to_asset=OuterRef("asset")))
        | Exists(_Edge.objects.filter(from_asset=OuterRef("asset")))
        | Exists(Step.objects.filter(run=OuterRef("run")))
    )


def looking_back(moment: datetime, wanted: datetime) -> datetime:
    """As far back as wanted, or less in a storm, where every message would reread all of it."""
    earlier = Alert.objects.filter(occurred_at__lt=moment, occurred_at__gte=wanted).order_by("-occurred_at")
    return next(iter(earlier.values_list("occurred_at", flat=True)[LOOK_BACK : LOOK_BACK + 1]), wanted)


def alerts_bearing_on(since: datetime) -> QuerySet[Alert]:
    """The alerts from that time on, and the earlier ones that could explain them."""
    recent = Q(occurred_at__gte=looking_back(since, since - SAME_ERROR_WINDOW))
    found = Alert.objects.filter(recent | _in_lineage(), occurred_at__gte=since - LINEAGE_WINDOW)
    # By id, so that the queries that build on this do not each search the whole window again.
    return Alert.objects.filter(
        id__among=list(found.exclude(kind__in=_UNGROUPED).values_list("id", flat=True))
    )


def symptoms_of(alerts: QuerySet[Alert]) -> list[Symptom]:
    """Leaves out failed runs with no lineage, run or error to group by. In a storm that may be nearly all."""
    pattern, runs_of_checks = cache(telling_pattern), _runs_of_checks(alerts)
    others = alerts.exclude(kind=Kind.RUN_FAILED)
    runs = {run for _, run in runs_of_checks.values()} | set(others.values_list("run__run_id", flat=True))
    errors = alerts.filter(kind=Kind.RUN_FAILED).values_list("summary", flat=True).distinct()
    alerts = alerts.filter(
        ~Q(kind=Kind.RUN_FAILED)
        | Q(summary__among=list(filter(pattern, errors)))
        | Q(run__run_id__among=runs - {None})
        | _in_lineage()
    )
    rows, recoveries = list(alerts.values_list(*_FIELDS, named=True)), _recoveries(alerts)
    steps = _steps({alert.run for alert in rows if alert.kind == Kind.RUN_FAILED})
    assets = {alert.asset for alert in rows} | {step.asset for found in steps.values() for step in found}
    tables, workflows_above, linked = _surroundings(assets - {None})
    symptoms = []
    for alert in rows:
        is_failed_run, is_check = alert.kind == Kind.RUN_FAILED, alert.asset__type in CHECK_TYPES
        asset, error, run = alert.asset, alert.summary, alert.run__run_id or ""
        workflow = alert.asset__name if alert.asset__type in WORKFLOW_TYPES else ""
        spoils: list[int] = tables.get(asset, [asset]) if asset in linked or not workflow else []
        needs = [spoils] if spoils else []
        if is_check:
            workflow, run = runs_of_checks.get(alert.id, ("", ""))
        elif is_failed_run and alert.run in steps:
            failed = [step for step in steps[alert.run] if step.status != RunStatus.SKIPPED]
            # A run's own error starts with its step's name, which no other workflow shares.
            error = failed[0].error if failed else error
            if failed and all(step.asset for step in failed):
                above = workflows_above.get(asset, [])
                needs = [[*tables.get(step.asset, [step.asset]), *above] for step in failed]
            built = (tables.get(step.asset, [step.asset]) for step in steps[alert.run] if step.asset)
            spoils = list(dict.fromkeys([*spoils, *(table for found in built for table in found)]))
        symptoms.append(
            Symptom(
                at=alert.occurred_at,
                name=(alert.asset__name, alert.asset__source, alert.kind, run, alert.run__attempt or 0),
                id=alert.id,
                asset=asset,
                began=min(alert.run__started_at or alert.occurred_at, alert.occurred_at),
                recovered=recoveries.get(alert.id),
                workflow=workflow,
                run=run,
                is_failed_run=is_failed_run,
                is_check=is_check,
                error=pattern(error) if is_failed_run else "",
                spoils=() if alert.kind in _HARMLESS or alert.severity == Severity.INFO else spoils,
                needs=needs,
            )
        )
    return symptoms


def _recoveries(alerts: QuerySet[Alert]) -> dict[int, datetime]:
    """When the tool says that it recovered, which may be long before Tocsin heard of it."""
    later = {"asset": OuterRef("asset"), "at__gte": OuterRef("occurred_at")}
    success = Run.objects.filter(**later, status=RunStatus.SUCCESSFUL).order_by("at").values("at")
    passed = Event.objects.filter(**later, status=CheckStatus.SUCCESS).order_by("at").values("at")
    recovered_at = Case(
        When(kind=Kind.RUN_FAILED, run__partition__isnull=False, then="recovered_at"),
        When(kind__in=[Kind.RUN_FAILED, Kind.RUN_MISSED], then=Subquery(success[:1])),
        default=Subquery(passed[:1]),
    )
    resolved = alerts.filter(resolved_at__isnull=False)
    return dict(resolved.values_list("id", Coalesce(recovered_at, "resolved_at")))


def _runs_of_checks(alerts: QuerySet[Alert]) -> dict[int, tuple[str, str]]:
    of_checks = alerts.filter(kind__in=[Kind.TEST_FAILED, Kind.SUITE_FAILED, Kind.CONTRACT_FAILED])
    by_event = {details.get("event_id", 0): pk for pk, details in of_checks.values_list("id", "details")}
    return {
        by_event[pk]: (data.get("workflow") or "", data.get("run_id") or "")
        for pk, data in Event.objects.filter(id__among=by_event).values_list("id", "data")
    }


def _steps(run_ids: Collection[int]) -> dict[int, list[Any]]:
    steps = defaultdict(list)
    found = Step.objects.filter(run__among=run_ids).order_by("name")
    for step in found.values_list("run", "asset", "status", "error", named=True):
        steps[step.run].append(step)
    return steps


def _surroundings(assets: Collection[int]) -> tuple[dict[int, list[int]], dict[int, list[int]], set[int]]:
    """The tables of each check, the workflows just above each asset, and the assets that have any lineage."""
    tables, workflows = defaultdict(list), defaultdict(list)
    linked = set(_Edge.objects.filter(to_asset__among=assets).values_list("to_asset", flat=True).distinct())
    edges = _Edge.objects.filter(from_asset__among=assets).order_by("to_asset__name", "to_asset__source")
    for below, below_type, above, above_type in edges.values_list(
        "from_asset", "from_asset__type", "to_asset", "to_asset__type"
    ):
        linked.add(below)
        if below_type in CHECK_TYPES:
            tables[below].append(above)
        elif above_type in WORKFLOW_TYPES:
            workflows[below].append(above)
    return tables, workflows, linked
