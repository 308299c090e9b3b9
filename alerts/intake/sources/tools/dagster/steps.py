"""What a run did to each of its assets, and why it failed."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from alerts.facts.workflows.models import RunStatus
from alerts.facts.workflows.reports import StepReport
from alerts.intake.sources.jobs import name_of
from alerts.intake.sources.odd_items import salvaged
from alerts.intake.sources.tool import Explanation, SourceError
from alerts.intake.sources.tools.dagster.api import DagsterApi
from alerts.intake.sources.tools.dagster.shapes import DagsterAssetKey, DagsterEvent, DagsterRun

logger = logging.getLogger(__name__)

_STEP_FAILED, _RUN_FAILED = "ExecutionStepFailureEvent", "RunFailureEvent"
_PLANNED, _BUILT = "AssetMaterializationPlannedEvent", "MaterializationEvent"


def explanation(api: DagsterApi, run: DagsterRun) -> Explanation:
    """The error is that of the first step that failed or, if none did, what Dagster says of the run."""
    events, is_whole = api.events_of(run)
    if first := next((event for event in events if event.kind in (_STEP_FAILED, _RUN_FAILED)), None):
        heading = f"Step {first.step_key} failed" if first.step_key else first.message
        error = f"{heading}\n{first.error or ''}"
    else:
        error = "" if is_whole else f"Its log has over {len(events):,} entries; see Dagster for the error"
    return Explanation(error, _steps(api, events) if is_whole else None)


def built_by(
    api: DagsterApi, runs: Iterable[DagsterRun], asked_before: Collection[str]
) -> dict[str, list[StepReport]]:
    """The assets that each new success built. Their alerts are resolved by it."""
    ids = [run.run_id for run in runs if run.status == "SUCCESS" and run.run_id not in asked_before]
    try:
        found = api.with_materializations(ids) if ids else []
    except SourceError as error:  # the next polls ask again
        logger.warning("Dagster did not say which assets its runs built: %s", error)
        return {}
    return {
        run.run_id: _successes({m.asset_key.name for m in run.asset_materializations if m.asset_key})
        for run in found
    }


def _steps(api: DagsterApi, events: Sequence[DagsterEvent]) -> list[StepReport]:
    errors = {e.step_key: str(e.error or "") for e in events if e.kind == _STEP_FAILED and e.step_key}
    built = {e.asset_key.name for e in events if e.kind == _BUILT and e.asset_key}
    unbuilt = {
        e.asset_key.name: (e.step_key or "", e.asset_key)
        for e in events
        if e.kind == _PLANNED and e.asset_key and e.asset_key.name not in built
    }
    sizes = Counter(step for step, _ in unbuilt.values())
    in_doubt = [key for step, key in unbuilt.values() if step in errors and sizes[step] > 1]
    blocked = _blocked(api, in_doubt)
    steps = [
        _of_asset(name, RunStatus.FAILED, errors[step])
        if step in errors and name not in blocked
        else _of_asset(name, RunStatus.SKIPPED)
        for name, (step, _) in unbuilt.items()
    ]
    others = [
        salvaged(StepReport, {"name": name_of(step), "status": RunStatus.FAILED, "error": error})
        for step, error in errors.items()
        if step not in sizes
    ]
    return [*filter(None, steps + others), *_successes(built)]


def _blocked(api: DagsterApi, keys: Collection[DagsterAssetKey]) -> set[str]:
    """One step may build a whole dbt project. What depends on another unbuilt asset was never tried."""
    names = {key.name for key in keys}
    return {
        node.asset_key.name
        for node in (api.asset_nodes(keys) if keys else ())
        if any(key.name in names and key != node.asset_key for key in node.dependency_keys)
    }


def _successes(names: Iterable[str]) -> list[StepReport]:
    return [step for name in sorted(names) if (step := _of_asset(name, RunStatus.SUCCESSFUL))]


def _of_asset(name: str, status: RunStatus, error: str = "") -> StepReport | None:
    return salvaged(StepReport, {"name": name, "status": status, "error": error, "asset": {"name": name}})
