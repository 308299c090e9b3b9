"""When each workflow last built each table. Successful steps leave nothing else, so that they stay small."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from alerts.facts.workflows.models import ALERTING, Build, Step
from alerts.facts.workflows.reports import Manifest
from deliveries.db.sql import insert_rows

_TABLE = Build._meta.db_table
_IS_LATER = f"excluded.tried_at > {_TABLE}.tried_at"
# Reports come in any order, so each column keeps what the latest run said.
_IF_KNOWN = "(asset_id, workflow_id, partition) DO UPDATE SET " + ", ".join(
    f"{column} = CASE WHEN {condition} THEN excluded.{column} ELSE {_TABLE}.{column} END"
    for column, condition in {
        **dict.fromkeys(("project", "step", "tried_at", "dropped"), _IS_LATER),
        "built_at": f"{_TABLE}.built_at IS NULL OR excluded.built_at > {_TABLE}.built_at",
    }.items()
)


class BuildRow(NamedTuple):
    asset: int
    workflow: int
    partition: str
    project: str
    step: str
    tried_at: datetime
    built_at: datetime | None


def note_builds(rows: Collection[BuildRow]) -> None:
    # One statement cannot change a row twice.
    latest: dict[tuple[int, int, str], BuildRow] = {}
    for row in sorted(rows, key=lambda row: row.tried_at):
        earlier = latest.get(key := (row.asset, row.workflow, row.partition), row)
        latest[key] = row._replace(built_at=row.built_at or earlier.built_at)
    # Sorted, so that two requests cannot each wait for a row of the other.
    insert_rows(
        Build, BuildRow._fields, [tuple(latest[key]) for key in sorted(latest)], on_conflict=_IF_KNOWN
    )


def note_manifests(manifests: Sequence[tuple[int, datetime, Manifest]]) -> None:
    """Takes each with its workflow and its run's time. Marks what the workflow once ran and now lacks."""
    if manifests and (dropped := list(_dropped(manifests))):
        Build.objects.filter(id__among=dropped).update(dropped=True)


def _dropped(manifests: Sequence[tuple[int, datetime, Manifest]]) -> Iterator[int]:
    latest = {
        (workflow, manifest.project): (at, manifest)
        for workflow, at, manifest in sorted(manifests, key=lambda one: one[1])
    }
    known = defaultdict(list)
    builds = Build.objects.filter(workflow__among={workflow for workflow, _ in latest}, dropped=False)
    for build in builds.values_list("id", "workflow", "project", "step", "tried_at", named=True):
        known[build.workflow, build.project].append(build)
    for key, (at, manifest) in latest.items():
        steps = set(manifest.steps)
        yield from (build.id for build in known[key] if build.tried_at < at and build.step not in steps)


def failed_parts(runs: Q) -> dict[int, frozenset[int | None]]:
    """For each run whose steps fit, the assets of those that failed. None stands for steps without one."""
    steps = Step.objects.filter(runs, status__in=ALERTING, asset__retired_at=None)
    parts = defaultdict(set)
    for run_id, asset_id in steps.values_list("run", "asset"):
        parts[run_id].add(asset_id)
    return {run_id: frozenset(assets) for run_id, assets in parts.items()}
