"""The parts of a run that failed or were skipped."""

from collections.abc import Iterable, Mapping, Sequence
from textwrap import indent
from typing import NamedTuple

from alerts.common.fields import MAX_ERROR
from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.facts.catalog.models import AssetType
from alerts.facts.workflows.models import ALERTING, RunStatus, Step
from alerts.facts.workflows.reports import StepReport
from channels.text import cut, cut_error, headline, headline_as_written
from deliveries.db.sql import insert_rows

MOST_NAMED = 12


class StepRow(NamedTuple):
    name: str
    status: str
    error: str
    asset: AssetKey | None


def step_rows(steps: Sequence[StepReport], workflow: AssetKey) -> list[StepRow]:
    source, environment = workflow.source, workflow.environment
    return [
        StepRow(
            step.name,
            step.status,
            step.error,
            AssetKey(a.name, a.source or source, a.type or AssetType.TABLE, environment)
            if (a := step.asset)
            else None,
        )
        for step in steps
        if step.status in ALERTING or step.status == RunStatus.SKIPPED
    ]


def assets_of(runs: Iterable[Sequence[StepRow]]) -> dict[AssetKey, int]:
    keys = [step.asset for steps in runs for step in steps if step.asset]
    return asset_ids(keys) if keys else {}


def replace_steps(by_run: Mapping[int, Sequence[StepRow]], assets: Mapping[AssetKey, int]) -> None:
    Step.objects.filter(run__among=by_run).delete()
    rows = [
        (run_id, name, status, error, assets[asset] if asset else None)
        for run_id, steps in by_run.items()
        for name, status, error, asset in steps
    ]
    insert_rows(Step, ["run", *StepRow._fields], rows)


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
