"""Stored alerts as symptoms, in a fixed number of queries."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Case, Min, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Coalesce

from alerts.common.environments import PRODUCTION, marked
from alerts.facts.catalog.environments import outside_production
from alerts.facts.catalog.lineage import Links, links_above, walk
from alerts.facts.catalog.models import CHECK_TYPES, WORKFLOW_TYPES, Asset
from alerts.facts.events.models import BAD, CheckStatus, Event
from alerts.facts.workflows.models import Run, RunStatus, Step
from alerts.incidents.alerts.models import BUILD_KINDS, MONITOR_KINDS, Alert, Kind
from alerts.incidents.causes.bearing import in_lineage
from alerts.incidents.causes.errors import is_of_an_outage, may_be_telling, telling_pattern
from alerts.incidents.causes.symptoms import Symptom
from alerts.incidents.causes.together import STEPS_UP, shared_by
from channels.message import Severity

# Slow or unusual is not broken, so these may follow from a cause but never be one.
_HARMLESS = frozenset(
    {Kind.BUILD_SKIPPED, Kind.LATENCY_PATTERN, Kind.THROUGHPUT, Kind.RUN_TOO_SHORT, Kind.SOURCE_UNREACHABLE}
)
_Edge = Asset.upstream.through
_OF_CHECKS = (Kind.TEST_FAILED, Kind.SUITE_FAILED, Kind.CONTRACT_FAILED)
_OUTAGE = 5  # tables of one run with the same error
_EVER = datetime(1970, 1, 1, tzinfo=UTC)
_STREAK = ("incident", "signature", "resolved_at", "recovered_at")


class _Row(NamedTuple):
    id: int
    kind: str
    severity: str
    summary: str
    occurred_at: datetime
    asset: int
    asset__type: str
    asset__name: str
    asset__source: str
    run: int | None = None
    run__started_at: datetime | None = None
    run__run_id: str | None = None
    run__attempt: int | None = None
    run__asset: int | None = None
    run__asset__name: str | None = None
    succeeded_at: datetime | None = None
    incident__detached: bool = False
    incident: int | None = None
    signature: str = ""
    resolved_at: datetime | None = None
    recovered_at: datetime | None = None


class _Result(NamedTuple):
    """Of a check that failed."""

    asset: int
    table: int | None
    data: dict[str, Any]
    first_at: datetime
    passed_at: datetime | None
    asset__environment: str

    @property
    def run(self) -> tuple[str, str]:
        return _within(self.asset__environment, self.data.get("workflow")), self.data.get("run_id") or ""


class _Step(NamedTuple):
    asset: int | None
    status: str
    error: str
    is_check: bool


def symptoms_of(alert_ids: Collection[int], unalerted: Collection[int] = ()) -> list[Symptom]:
    """`unalerted` are failed tests' events. Each is read as an alert, with its id negated.

    Leaves out failed runs with no lineage, run or error to group by. In a storm that may be nearly all.
    """
    detailed = Alert.objects.filter(id__among=alert_ids, kind__in=[*_OF_CHECKS, *sorted(MONITOR_KINDS)])
    told = list(detailed.values_list("id", "kind", "details"))
    monitored = {pk: details for pk, kind, details in told if kind in MONITOR_KINDS}
    followed = {details["follows"] for details in monitored.values() if "follows" in details}
    alerts, pattern = Alert.objects.filter(id__among=[*alert_ids, *followed]), cache(telling_pattern)
    events = {pk: details.get("event_id", 0) for pk, _, details in told if pk not in monitored}
    events |= {-pk: pk for pk in unalerted}
    results = _results(events) if events else {}
    of_runs = alerts.filter(kind=Kind.RUN_FAILED)
    examples = of_runs.values_list("signature").annotate(Min("summary"))
    telling = [signature for signature, error in examples if may_be_telling(error)]
    errors = (
        of_runs.filter(signature__among=telling).values_list("summary", flat=True).distinct()
        if telling
        else ()
    )
    alerts = alerts.filter(
        ~Q(kind=Kind.RUN_FAILED)
        | Q(summary__among=list(filter(pattern, errors)))
        | Q(run__run_id__among={result.run[1] for result in results.values()})
        | Q(id__among=followed)
        | in_lineage()
    )
    rows = [*map(_Row._make, alerts.values_list(*_Row._fields)), *_rows_of_events(unalerted)]
    if not rows:
        return []
    recoveries, onsets = _recoveries(alerts), _onsets(rows)
    results_of_runs = defaultdict(list)
    for one in results.values():
        results_of_runs[one.run].append(one)
    steps = _steps({row.run for row in rows if row.run and row.kind in (Kind.RUN_FAILED, Kind.BUILD_FAILED)})
    assets = {row.asset for row in rows} | {s.asset for found in steps.values() for s in found if s.asset}
    builds = [row for row in rows if row.kind in BUILD_KINDS]
    tables, workflows_above, linked = _surroundings(assets | {row.run__asset or 0 for row in builds})
    build_errors, in_outage = _errors_of_builds(builds, steps, pattern)
    elsewhere = outside_production({row.asset for row in rows})
    above = links_above({row.asset for row in rows if row.id in monitored})
    symptoms = []
    for alert in rows:
        is_failed_run, is_check = alert.kind == Kind.RUN_FAILED, alert.asset__type in CHECK_TYPES
        asset, error, run = alert.asset, alert.summary, alert.run__run_id or ""
        environment = elsewhere.get(asset, PRODUCTION)
        workflow = _within(environment, alert.asset__name) if alert.asset__type in WORKFLOW_TYPES else ""
        first_at, succeeded_at = onsets.get(_streak(alert)), alert.succeeded_at
        spoils: list[int] = tables.get(asset, [asset]) if asset in linked or not workflow else []
        needs, blames, names_parts = [spoils] if spoils else [], [], False
        if result := results.get(alert.id):
            (workflow, run), first_at, succeeded_at = result.run, result.first_at, result.passed_at
            spoils = list(dict.fromkeys([asset, *spoils]))
        elif alert.kind in BUILD_KINDS:
            workflow = _within(environment, alert.run__asset__name)
            names_parts = alert.kind == Kind.BUILD_FAILED
            needs = [[asset, *workflows_above.get(alert.run__asset or 0, [])]]
        elif is_failed_run and alert.run in steps:
            own = [_as_check(step, results_of_runs.get((workflow, run), ())) for step in steps[alert.run]]
            failed = [step for step in own if step.status != RunStatus.SKIPPED]
            # A run's own error starts with its step's name, which no other workflow shares.
            error = failed[0].error if failed else error
            parts = [step.asset for step in failed if step.asset]
            if names_parts := 0 < len(parts) == len(failed):
                needs = [[part, *tables.get(part, []), *workflows_above.get(asset, [])] for part in parts]
            spoils = list(dict.fromkeys([*spoils, *(s.asset for s in own if s.asset and not s.is_check)]))
        elif is_failed_run:
            ran = results_of_runs.get((workflow, run), ())
            blames = [result.asset for result in ran if _names(error, result.data.get("test"))]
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
                error=_within(environment, pattern(error) if is_failed_run else build_errors.get(alert.id)),
                spoils=() if alert.kind in _HARMLESS or alert.severity == Severity.INFO else spoils,
                needs=needs,
                first_at=first_at,
                succeeded_at=succeeded_at,
                is_suite=alert.kind == Kind.SUITE_FAILED,
                names_parts=names_parts,
                blames=blames,
                is_build=alert.kind in BUILD_KINDS,
                in_outage=alert.id in in_outage,
                detached=bool(alert.incident__detached),
                follows=monitored.get(alert.id, {}).get("follows"),
                shares=_shares(alert, monitored[alert.id], environment, above)
                if alert.id in monitored
                else (),
            )
        )
    return symptoms


def _shares(alert: _Row, details: Mapping[str, Any], environment: str, above: Links) -> list[Any]:
    run = (
        (environment, details["source"], details["workflow"], details["run_id"])
        if details["run_id"]
        else None
    )
    return list(shared_by((alert.kind, details.get("direction")), run, walk(above, [alert.asset], STEPS_UP)))


def _within(environment: str, text: str | None) -> str:
    """A workflow's name or an error, which ties together only alerts of one environment."""
    return marked(text, environment) if text else ""


def _errors_of_builds(
    builds: Collection[_Row], steps: Mapping[int, list[_Step]], pattern: Callable[[str], str]
) -> tuple[dict[int, str], set[int]]:
    """Also the alerts that share an outage with many of their run. Its error need name nothing."""
    # An alert's own text has lost the values that it quoted.
    texts = {(pk, step.asset): step.error for pk, own in steps.items() for step in own if step.error}
    failed = [row for row in builds if row.kind == Kind.BUILD_FAILED]
    errors = {row.id: pattern(texts.get((row.run or 0, row.asset), "")) for row in failed}
    alike = Counter((row.run, row.signature) for row in failed)
    same = Counter((row.run, errors[row.id]) for row in failed)
    common = [r for r in failed if alike[r.run, r.signature] >= _OUTAGE and is_of_an_outage(r.summary)]
    for row in common:
        if not errors[row.id] or same[row.run, errors[row.id]] < _OUTAGE:
            errors[row.id] = f"{row.run}:{row.signature}"
    return errors, {row.id for row in common}


def _names(error: str, test: str | None) -> bool:
    return bool(test and re.search(rf"(?<!\w){re.escape(test)}(?!\w)", error))


def _rows_of_events(event_ids: Collection[int]) -> list[_Row]:
    if not event_ids:
        return []
    events = Event.objects.filter(id__among=event_ids)
    fields = ("id", "data", "at", "asset", "asset__type", "asset__name", "asset__source")
    rows: Iterable[tuple[Any, ...]] = events.values_list(*fields)
    return [_Row(-pk, Kind.TEST_FAILED, data["severity"], "", *rest) for pk, data, *rest in rows]


def _streak(row: _Row) -> tuple[object, ...]:
    """Failures in a row are resolved together."""
    return row.incident, row.signature, row.resolved_at, row.recovered_at


def _onsets(rows: Collection[_Row]) -> dict[tuple[object, ...], datetime]:
    alerts = Alert.objects.filter(incident__among={row.incident for row in rows if row.incident})
    return {tuple(streak): at for *streak, at in alerts.values_list(*_STREAK).annotate(Min("occurred_at"))}


def _recoveries(alerts: QuerySet[Alert]) -> dict[int, datetime]:
    """When the tool says that it recovered, which may be long before Tocsin heard of it."""
    later = {"asset": OuterRef("asset"), "at__gte": OuterRef("occurred_at")}
    success = Run.objects.filter(**later, status=RunStatus.SUCCESSFUL).order_by("at").values("at")
    passed = Event.objects.filter(**later, status=CheckStatus.SUCCESS).order_by("at").values("at")
    recovered_at = Case(
        When(kind=Kind.RUN_FAILED, run__partition__isnull=False, then="recovered_at"),
        When(
            kind__in=[Kind.RUN_FAILED, *sorted(BUILD_KINDS)],
            run__selective__isnull=False,
            then="recovered_at",
        ),
        When(kind__in=sorted(MONITOR_KINDS), then="recovered_at"),
        When(kind__in=[Kind.RUN_FAILED, Kind.RUN_MISSED], then=Subquery(success[:1])),
        default=Subquery(passed[:1]),
    )
    resolved = alerts.filter(resolved_at__isnull=False)
    rows = resolved.values_list("id", Coalesce(recovered_at, "resolved_at"), "resolved_at")
    return {pk: min(times) for pk, *times in rows}  # someone may have resolved it before that


def _results(events: Mapping[int, int]) -> dict[int, _Result]:
    """For each alert, from its event. A check's history is in its events, since not all have an alert."""
    before = Event.objects.filter(asset=OuterRef("asset"), at__lte=OuterRef("at"))
    passes = before.filter(status=CheckStatus.SUCCESS).order_by("-at").values("at")
    failures = before.filter(status__in=BAD, at__gte=Coalesce(OuterRef("passed_at"), Value(_EVER)))
    found = Event.objects.filter(id__among=list(events.values())).annotate(passed_at=Subquery(passes[:1]))
    found = found.annotate(first_at=Subquery(failures.order_by("at").values("at")[:1]))
    results = {pk: _Result(*rest) for pk, *rest in found.values_list("id", *_Result._fields)}
    return {pk: results[event_id] for pk, event_id in events.items() if event_id in results}


def _steps(run_ids: Collection[int]) -> dict[int, list[_Step]]:
    steps = defaultdict(list)
    found = Step.objects.filter(run__among=run_ids).order_by("name")
    for step in found.values_list("run", "asset", "status", "error", "asset__type", named=True):
        steps[step.run].append(_Step(step.asset, step.status, step.error, step.asset__type in CHECK_TYPES))
    return steps


def _as_check(step: _Step, results: Iterable[_Result]) -> _Step:
    """A step that only repeats a check of its table, as dbt's for a stale source does, is that check."""
    for result in results if step.error and not step.is_check else ():
        if result.table == step.asset and result.data.get("message") == step.error:
            return step._replace(asset=result.asset, is_check=True)
    return step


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
