"""The parts of a run. Those that failed or were skipped are kept; the others only say what was built."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from textwrap import indent
from typing import NamedTuple

from alerts.common.fields import MAX_ERROR
from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.facts.catalog.models import AssetType
from alerts.facts.catalog.reporter import Reporter
from alerts.facts.workflows.builds import BuildRow, note_builds, note_manifests
from alerts.facts.workflows.models import ALERTING, Run, RunStatus, Step
from alerts.facts.workflows.reports import Manifest, RunReport, StepReport
from channels.text import cut, cut_error, headline, headline_as_written
from deliveries.db.sql import insert_rows, update_rows

MOST_NAMED = 12
_KEPT = ALERTING | {RunStatus.SKIPPED}


class StoredRun(NamedTuple):
    id: int
    asset: int
    run_id: str
    attempt: int
    at: datetime
    partition: str | None


class StepRow(NamedTuple):
    name: str
    status: str
    error: str
    asset: AssetKey | None


class Work(NamedTuple):
    """What a report says of its run's steps."""

    steps: Sequence[StepRow]
    selective: bool | None  # as `Run` has it
    manifest: Manifest | None


def work_of(report: RunReport, workflow: AssetKey, reporter: Reporter) -> Work:
    steps = []
    for step in report.steps or ():
        asset = None
        if named := step.asset:
            source, kind = named.source or workflow.source, named.type or AssetType.TABLE
            asset = AssetKey(named.name, source, kind, workflow.environment)
        if asset and reporter.is_limited and not reporter.may_report(asset):
            asset = None  # or the token could raise and resolve that asset's alerts
        if step.status in _KEPT or (asset and step.status == RunStatus.SUCCESSFUL):
            steps.append(StepRow(step.name, step.status, step.error, asset))
    selective = report.selective
    if selective is None and (report.manifest or any(step.asset for step in steps)):
        selective = any(step.status == RunStatus.SUCCESSFUL for step in steps)
    return Work(steps, selective, report.manifest)


def assets_of(works: Iterable[Work]) -> dict[AssetKey, int]:
    keys = [step.asset for work in works for step in work.steps if step.asset]
    return asset_ids(keys) if keys else {}


def store_work(by_run: Mapping[StoredRun, Work], assets: Mapping[AssetKey, int]) -> list[int]:
    """Returns the runs that have something to say of assets."""
    Step.objects.filter(run__among=[run.id for run in by_run]).delete()
    rows = [
        (run.id, name, status, error, assets[asset] if asset else None)
        for run, work in by_run.items()
        for name, status, error, asset in work.steps
        if status in _KEPT
    ]
    insert_rows(Step, ["run", *StepRow._fields], rows)
    naming = {run: work for run, work in by_run.items() if work.selective is not None}
    if naming:
        update_rows(Run, ["id", "selective"], [(run.id, work.selective) for run, work in naming.items()])
        note_builds([build for run, work in naming.items() for build in _builds(run, work, assets)])
        note_manifests([(run.asset, run.at, work.manifest) for run, work in naming.items() if work.manifest])
    return [run.id for run in naming]


def _builds(run: StoredRun, work: Work, assets: Mapping[AssetKey, int]) -> Iterator[BuildRow]:
    """A table that several steps write is built only if none of them failed."""
    project = work.manifest.project if work.manifest else ""
    failed = {step.asset for step in work.steps if step.status in ALERTING}
    for step in work.steps:
        if step.asset:
            built_at = run.at if step.status == RunStatus.SUCCESSFUL and step.asset not in failed else None
            yield BuildRow(
                assets[step.asset], run.asset, run.partition or "", project, step.name, run.at, built_at
            )


def error_of(steps: Sequence[StepReport]) -> str:
    """A line for each failed step, with its whole error indented so that no headline is taken from it."""
    failed = [step for step in steps if step.status in ALERTING]
    if not failed:
        return ""
    named = failed[:MOST_NAMED]
    lines = []
    for step in named:
        line = cut(f"{step.name}: {headline(step.error)}" if step.error else f"{step.name} failed", 500)
        lines.append(line)
        room = (MAX_ERROR - 100) // len(named) - len(line) - 2
        rest = step.error.removeprefix(headline_as_written(step.error)).strip("\n")
        if rest and room > 200:
            lines.append(indent(cut_error(indent(rest, "  "), room), "  ", _is_flush))
    skipped = sum(step.status == RunStatus.SKIPPED for step in steps)
    if skipped or len(failed) > len(named):
        lines.append(f"In all, {len(failed):,} failed and {skipped:,} skipped.")
    return "\n".join(lines)


def _is_flush(line: str) -> bool:
    return not line[0].isspace()
