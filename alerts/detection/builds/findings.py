"""A failed step is an alert on its table. A skipped one is too, if a rule asks for it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from alerts.common.row_values import told_error
from alerts.facts.catalog.lineage import links_below, nearest_starts
from alerts.facts.catalog.models import CHECK_TYPES, Asset, AssetType
from alerts.facts.catalog.severity import failure_severity
from alerts.facts.catalog.subjects import subjects_of
from alerts.facts.events.models import BAD, Event
from alerts.facts.workflows.models import ALERTING, Run, RunStatus, Step
from alerts.incidents.alerts.models import Kind
from alerts.routing.raising import Finding
from alerts.routing.rules import trigger_inputs
from alerts.routing.rules.rule_set import current_rules
from alerts.routing.rules.wording import listed
from channels.message import Severity

# Of each kind of alert: its problem and the worst that it can be.
TRAITS: dict[str, tuple[str, Severity]] = {
    Kind.BUILD_FAILED: ("build", Severity.CRITICAL),
    Kind.BUILD_SKIPPED: ("skipped build", Severity.WARNING),
}
_MOST_CAUSES = 16  # of one skipped table
_MOST_KEPT = 100  # names in an alert's details


class _Step(NamedTuple):
    run: int
    name: str
    status: str
    error: str
    asset: int
    asset__name: str
    asset__type: str
    asset__severity: str


def key_of(kind: str, run_id: int, asset_id: int) -> str:
    return f"{kind}:{run_id}:{asset_id}"


def build_findings(run_ids: Collection[int]) -> list[Finding]:
    """For runs that have failed, and are news."""
    found = Step.objects.filter(run__among=run_ids, asset__isnull=False, asset__retired_at=None)
    if not (steps := list(map(_Step._make, found.order_by("id").values_list(*_Step._fields)))):
        return []
    names = ("id", "run_id", "asset__name", "asset__source", "asset__severity", "at", "late_at", "url")
    runs = {run.id: run for run in Run.objects.filter(id__among=run_ids).values_list(*names, named=True)}
    failed, skipped = defaultdict[int, dict[int, _Step]](dict), defaultdict[int, dict[int, _Step]](dict)
    for step in _without_repeated_checks(steps, runs):
        if step.status in ALERTING:
            failed[step.run].setdefault(step.asset, step)
        elif step.asset__type == AssetType.TABLE:
            skipped[step.run].setdefault(step.asset, step)
    # Another step that writes a table may have failed.
    waiting = [
        step for run in skipped.values() for step in run.values() if step.asset not in failed[step.run]
    ]
    causes, lost = _causes(waiting, failed), defaultdict(list)
    for step in waiting:
        for cause in causes[step]:
            lost[cause].append(step.asset__name)
    told = cache(told_error)
    return [
        *(
            _failure(step, runs[step.run], told(step.error), sorted(lost[step]))
            for run in failed.values()
            for step in run.values()
            if step.asset__type == AssetType.TABLE
        ),
        *(_skip(step, runs[step.run], causes[step]) for step in _wanted(waiting, runs)),
    ]


def _without_repeated_checks(steps: Sequence[_Step], runs: Mapping[int, Any]) -> Iterator[_Step]:
    """A step that repeats a check of its table, as older clients' stale sources do, builds nothing."""
    results = Event.objects.filter(
        table__among={step.asset for step in steps if step.error},
        status__in=BAD,
        data__run_id__isnull=False,
        at__in={run.at for run in runs.values()},
    )
    said = {(table, data.get("message")) for table, data in results.values_list("table", "data")}
    return (step for step in steps if (step.asset, step.error) not in said)


def _causes(skipped: Sequence[_Step], failed: Mapping[int, Mapping[int, _Step]]) -> dict[_Step, list[_Step]]:
    """The failed steps upstream of each. Without lineage, only a lone failure is sure to be the cause."""
    if not skipped:
        return {}
    by_run = defaultdict(list)
    for step in skipped:
        by_run[step.run].append(step)
    checks = {pk for run in by_run for pk, step in failed[run].items() if step.asset__type in CHECK_TYPES}
    tables = defaultdict(list)
    edges = Asset.upstream.through.objects.filter(from_asset__among=checks, to_asset__type=AssetType.TABLE)
    for check, table in edges.values_list("from_asset", "to_asset"):
        tables[check].append(table)
    links = links_below({start for run in by_run for pk in failed[run] for start in tables.get(pk, [pk])})
    causes = {}
    for run, steps in by_run.items():
        at_start = defaultdict(list)
        for pk, step in failed[run].items():
            for start in tables.get(pk, [pk]):
                at_start[start].append(step)
        nearest = nearest_starts(links, list(at_start), _MOST_CAUSES)
        lone = list(failed[run].values()) if len(failed[run]) == 1 else []
        for step in steps:
            above = [cause for start in nearest.get(step.asset, ()) for cause in at_start[start]]
            causes[step] = list(dict.fromkeys(above)) or lone
    return causes


def _wanted(skipped: Sequence[_Step], runs: Mapping[int, Any]) -> list[_Step]:
    rule_set, what = current_rules(), trigger_inputs.of_alert(Kind.BUILD_SKIPPED, {})
    if not (skipped and rule_set.listens_for((AssetType.TABLE,), what)):
        return []
    subjects = subjects_of({step.asset for step in skipped})

    def is_wanted(step: _Step) -> bool:
        run = runs[step.run]
        alert = what._replace(source=run.asset__source, severity=_severity(Kind.BUILD_SKIPPED, step, run))
        return bool(rule_set.matching(subjects[step.asset], alert))

    return list(filter(is_wanted, skipped))


def _severity(kind: str, step: _Step, run: Any) -> str:
    _, at_most = TRAITS[kind]
    return failure_severity(step.asset__severity or run.asset__severity, at_most)


def _failure(step: _Step, run: Any, error: str, skipped: Sequence[str]) -> Finding:
    lines = [error or "No error was reported."]
    if skipped:
        lines.append(f"Skipped because of it: {listed(skipped, 'and')}.")
    details = {"skipped": skipped[:_MOST_KEPT], "skipped_count": len(skipped)}
    return _finding(Kind.BUILD_FAILED, step, run, "failed to build", "\n".join(lines), details)


def _skip(step: _Step, run: Any, causes: Sequence[_Step]) -> Finding:
    names = [cause.asset__name for cause in causes[:_MOST_KEPT]]
    summary = f"It was not built, because {listed(names, 'and') or run.asset__name} failed."
    return _finding(Kind.BUILD_SKIPPED, step, run, "was skipped", summary, {"because_of": names})


def _finding(kind: str, step: _Step, run: Any, verb: str, summary: str, details: dict[str, Any]) -> Finding:
    problem, _ = TRAITS[kind]
    origin = {"workflow": run.asset__name, "source": run.asset__source, "run_id": run.run_id, "url": run.url}
    status = RunStatus.FAILED if kind == Kind.BUILD_FAILED else RunStatus.SKIPPED
    return Finding(
        key=key_of(kind, run.id, step.asset),
        asset_id=step.asset,
        kind=kind,
        problem=problem,
        severity=_severity(kind, step, run),
        title=f"{step.asset__name} {verb}",
        summary=summary,
        occurred_at=run.at,
        run_id=run.id,
        details={"table": step.asset__name, "step": step.name, "status": status, **origin, **details},
        late_at=run.late_at,
    )
