"""What a tree of runs amounts to: one run of the workflow at its root."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, Max, Min, Q

from alerts.facts.catalog.identity import fitted_name
from alerts.facts.catalog.models import AssetType
from alerts.facts.workflows.models import RunStatus
from alerts.facts.workflows.reports import MAX_STEPS, RunReport, StepReport
from alerts.facts.workflows.steps import error_of
from alerts.intake.openlineage.forest import Forest
from alerts.intake.openlineage.models import LineageRun

# How long a failure waits for its root to end, and how long if Airflow may yet try its task again.
WAIT_FOR_ROOT = timedelta(minutes=10)
WAIT_FOR_RETRY = timedelta(hours=12)
KEEP = timedelta(days=30)


class _Span(NamedTuple):
    """What the parts of a root that never reported add up to."""

    started_at: datetime | None
    ended_at: datetime | None
    under_way: int
    succeeded: int
    partition: str


def outcomes(forest: Forest, roots: Collection[LineageRun], *, waited: bool = False) -> list[RunReport]:
    """Reports for these roots. One without an end is judged by its parts, but only once it has `waited`."""
    judged = {root.run_id for root in roots if root.ended_at or waited}
    failing = defaultdict(list)
    for run in _failing(forest, judged):
        failing[run.root].append(run)
    spans = _spans([root.run_id for root in roots if not root.heard]) if waited else {}
    built = _built(judged)
    reports = []
    for root in roots:
        if root.run_id in judged:
            root.due_at = root.changed_at + KEEP
        span = spans.get(root.run_id)
        if root.ended_at:
            fields = _ended(forest, root, failing[root.run_id])
        else:
            fields = _unended(forest, root, failing[root.run_id], span)
        # Only dbt lets people choose what to run. Any other job's success is that of the whole job.
        selective = root.integration == "dbt"
        if "steps" in fields and (selective or root.run_id in built):
            steps = [*fields["steps"], *built.get(root.run_id, ())]
            fields |= {"steps": steps[:MAX_STEPS], "selective": selective}
        if fields["status"]:
            identity = {"workflow": root.job, "source": root.namespace, "run_id": root.run_id}
            identity["environment"] = root.environment
            own = {"started_at": root.started_at, "ended_at": root.ended_at, "metadata_id": root.metadata_id}
            own["partition"] = root.partition or (span.partition if span else None)
            reports.append(RunReport.model_validate(identity | own | fields))
    return reports


def _built(root_ids: Collection[str]) -> dict[str, list[StepReport]]:
    """A successful step for each table that a tree wrote."""
    steps = defaultdict[str, dict[str, StepReport]](dict)
    runs = LineageRun.objects.filter(root__among=root_ids, status=RunStatus.SUCCESSFUL).exclude(outputs=[])
    for root_id, job, outputs in runs.values_list("root", "job", "outputs") if root_ids else ():
        for table in _tables(outputs):
            steps[root_id][table] = _step_on(table, job, RunStatus.SUCCESSFUL)
    return {root_id: list(found.values()) for root_id, found in steps.items()}


def _tables(outputs: Iterable[Sequence[str]]) -> list[str]:
    return [name for kind, name in outputs if kind == AssetType.TABLE]


def _step_on(table: str, name: str, status: str, error: str = "") -> StepReport:
    return StepReport.model_validate(
        {"name": name, "status": status, "error": error, "asset": {"name": table}}
    )


def _failing(forest: Forest, root_ids: Collection[str]) -> list[LineageRun]:
    """The parts that failed or were skipped, less those that another try has replaced."""
    if not root_ids:
        return []
    bad = LineageRun.objects.filter(root__among=root_ids, status__in=[RunStatus.FAILED, RunStatus.SKIPPED])
    runs = forest.take(bad.exclude(parent=""))
    lines = {run.run_id: [run, *forest.ancestors(run)] for run in runs}
    failed = {part for line in lines.values() for part in line[:-1] if part.status == RunStatus.FAILED}
    if not failed:
        return runs
    latest: dict[tuple[str, str, int], tuple[datetime, str]] = {}
    tries = LineageRun.objects.filter(
        parent__among={p.parent for p in failed}, job__among={p.job for p in failed}
    )
    for run in forest.take(tries):
        # Spark reuses a job's name for each action of the kind, so there a later one is no retry.
        if run.integration == "airflow" or (
            run.integration != "spark" and run.status == RunStatus.SUCCESSFUL
        ):
            latest[_task(run)] = max(_order(run), latest.get(_task(run), _order(run)))

    def is_overruled(part: LineageRun) -> bool:
        if part.integration == "airflow" and part.status == RunStatus.SUCCESSFUL:
            return True  # the task dealt with whatever failed inside it
        return part in failed and latest.get(_task(part), _order(part)) > _order(part)

    return [run for run in runs if not any(map(is_overruled, lines[run.run_id][:-1]))]


def _task(run: LineageRun) -> tuple[str, str, int]:
    return run.parent, run.job, run.map_index


def _order(run: LineageRun) -> tuple[datetime, str]:
    return run.started_at or run.ended_at or run.changed_at, run.run_id


def _ended(forest: Forest, root: LineageRun, parts: Sequence[LineageRun]) -> dict[str, Any]:
    status = root.status
    if status == RunStatus.SUCCESSFUL:
        if root.integration == "airflow":
            # A last task that always runs can hide a failure. Airflow's task states allow for retries.
            hidden = RunStatus.FAILED in root.task_states.values()
        else:
            hidden = any(part.status == RunStatus.FAILED for part in parts)
        if not hidden:
            return {"status": status, "url": root.url, "steps": []}
        status = RunStatus.FAILED if root.integration == "spark" else RunStatus.PARTIAL_SUCCESS
    will_retry = root.has_tries_left and status == RunStatus.FAILED
    return {"status": status, "will_retry": will_retry, **_explanation(forest, root, parts)}


def _unended(
    forest: Forest, root: LineageRun, parts: Sequence[LineageRun], span: _Span | None
) -> dict[str, Any]:
    deadlines = {part: _deadline(forest, part) for part in parts if part.status == RunStatus.FAILED}
    waits = [deadline for deadline in deadlines.values() if deadline > forest.now]
    if span and root.changed_at + WAIT_FOR_ROOT > forest.now:
        waits.append(root.changed_at + WAIT_FOR_ROOT)
    if waits:
        root.due_at = min(waits)
    times = {"started_at": span.started_at} if span else {}
    if overdue := [part for part, deadline in deadlines.items() if deadline <= forest.now]:
        explanation = _explanation(
            forest, root, [p for p in parts if deadlines.get(p, forest.now) <= forest.now]
        )
        if not span:
            return {"status": RunStatus.RUNNING_ERROR, **explanation}
        ended_at = max(part.ended_at or forest.now for part in overdue)
        return {"status": RunStatus.FAILED, "ended_at": ended_at, **times, **explanation}
    if not span or not (span.started_at or span.ended_at):
        return {"status": root.status}
    if waits or span.under_way or not span.succeeded:
        return {"status": RunStatus.RUNNING, **times}
    return {"status": RunStatus.SUCCESSFUL, "ended_at": span.ended_at, "steps": [], **times}


def _deadline(forest: Forest, failure: LineageRun) -> datetime:
    may_be_retried = any(run.has_tries_left for run in [failure, *forest.ancestors(failure)])
    return failure.changed_at + (WAIT_FOR_RETRY if may_be_retried else WAIT_FOR_ROOT)


def _spans(root_ids: Collection[str]) -> dict[str, _Span]:
    if not root_ids:
        return {}
    trees = LineageRun.objects.filter(root__among=root_ids).values("root")
    rows = trees.annotate(
        first=Min("started_at"),
        last=Max("ended_at"),
        under_way=Count("pk", filter=Q(status=RunStatus.RUNNING)),
        succeeded=Count("pk", filter=Q(status=RunStatus.SUCCESSFUL)),
        named=Max("partition"),
    )
    return {
        row["root"]: _Span(row["first"], row["last"], row["under_way"], row["succeeded"], row["named"])
        for row in rows
    }


def _explanation(forest: Forest, root: LineageRun, parts: Sequence[LineageRun]) -> dict[str, Any]:
    """The deepest error is the cause; each level above only passes it on."""
    parts = sorted(parts, key=_order)
    failed = [part for part in parts if part.status == RunStatus.FAILED]
    passing_on = {above for part in failed for above in forest.ancestors(part)}
    explained = {above for part in failed if part.error for above in forest.ancestors(part)}
    speaking = {part for part in failed if part.error and part not in explained}
    causes = [
        part
        for part in failed
        if part in speaking or not (part in passing_on or speaking.intersection(forest.ancestors(part)))
    ]
    heard_of = {part.job for part in parts}
    silent = [
        StepReport(name=name, status=state)
        for task, state in sorted(root.task_states.items())
        if (name := fitted_name(f"{root.job}.{task}")) not in heard_of
    ]
    skipped = [_step(part) for part in parts if part.status == RunStatus.SKIPPED]
    error = error_of([*map(_step, causes), *skipped, *silent])
    if root.error and not speaking:
        error = f"{root.error}\n{error}".strip()
    lines = ([cause, *forest.ancestors(cause)] for cause in [*causes, root])
    url = next((run.url for line in lines for run in line if run.url), "")
    steps = [*_steps(forest, root, parts, causes), *silent]
    return {"error": error, "url": url, "steps": steps[:MAX_STEPS]}


def _steps(
    forest: Forest, root: LineageRun, parts: Sequence[LineageRun], causes: Sequence[LineageRun]
) -> Iterator[StepReport]:
    """One for each table of a part. The causes come first, since a table's first step speaks for it."""
    if not parts and root.status == RunStatus.FAILED:
        yield from (_step_on(table, root.job, root.status, root.error) for table in _tables(root.outputs))
    # The levels that pass one failure on share the table of the deepest that names any.
    passed_on: dict[LineageRun, list[str]] = {}
    for cause in causes:
        line = [part for part in (cause, *forest.ancestors(cause)) if part is not root]
        if named := next(filter(None, (_tables(part.outputs) for part in line)), None):
            passed_on |= dict.fromkeys(line, named[:1])
    for part in dict.fromkeys([*causes, *parts]):
        tables = _tables(part.outputs) or passed_on.get(part, [])
        yield from [_step_on(table, part.job, part.status, part.error) for table in tables] or [_step(part)]


def _step(run: LineageRun) -> StepReport:
    asset = next(({"type": kind, "name": name} for kind, name in run.outputs), None)
    return StepReport.model_validate(
        {"name": run.job, "status": run.status, "error": run.error, "asset": asset}
    )
