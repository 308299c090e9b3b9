"""Dagster and Dagster+, through GraphQL."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial

from django.template.defaultfilters import pluralize

from alerts.facts.catalog.identity import fitted_name
from alerts.facts.workflows.models import RunStatus
from alerts.facts.workflows.reports import RunReport, StepReport
from alerts.intake.sources.jobs import Definition
from alerts.intake.sources.odd_items import run_report
from alerts.intake.sources.orchestrator import Orchestrator
from alerts.intake.sources.tool import Page, PollWindow, Sighting
from alerts.intake.sources.tools.dagster.api import DagsterApi, DagsterSettings
from alerts.intake.sources.tools.dagster.shapes import DagsterRun, is_hidden
from alerts.intake.sources.tools.dagster.steps import built_by, explanation
from alerts.intake.sources.tools.dagster.workspace import definitions

_STATUSES = {
    **dict.fromkeys(("QUEUED", "NOT_STARTED", "MANAGED", "STARTING"), RunStatus.PENDING),
    **dict.fromkeys(("STARTED", "SUSPENDED", "CANCELING"), RunStatus.RUNNING),
    "SUCCESS": RunStatus.SUCCESSFUL,
    "FAILURE": RunStatus.FAILED,
    "CANCELED": RunStatus.ABORTED,
}
_WILL_RETRY = "dagster/will_retry"
# Dagster marks a run as failed first and as to be retried afterwards, or never if retries are off.
TIME_TO_DECIDE = timedelta(seconds=10)


class Dagster(Orchestrator[DagsterSettings]):
    key = "dagster"
    label = "Dagster"
    description = "Job runs from Dagster or Dagster+, with the failed step's exception."
    setup_steps = (
        "Enter the address of Dagster's web server. For Dagster+, include the deployment, as in "
        "https://example.dagster.cloud/prod.",
        "For Dagster+, create a token for a user with the role Viewer.",
    )
    settings_class = DagsterSettings

    def probe(self, settings: DagsterSettings) -> str:
        count = DagsterApi(settings).count_runs()
        self.try_reading(settings)
        return f"Dagster shows {count:,} run{pluralize(count)}. {self.try_listing(settings)}"

    def definitions(self, settings: DagsterSettings, window: PollWindow) -> Iterator[Sequence[Definition]]:
        return definitions(DagsterApi(settings))

    def read(self, settings: DagsterSettings, window: PollWindow) -> Iterator[Page]:
        api = DagsterApi(settings)
        asked_before, window.notes["built"] = window.notes.get("built", {}), {}
        for runs in api.runs_updated_since(window.since):
            built = built_by(api, runs, asked_before)
            window.notes["built"] |= {
                r.run_id: 1 for r in runs if r.run_id in built or r.run_id in asked_before
            }
            yield [
                Sighting(report, partial(explanation, api, run))
                for run in runs
                if run.status in _STATUSES and not _is_undecided(run, window)
                if (report := _report(api, run, built.get(run.run_id), window))
            ]


def _report(
    api: DagsterApi, run: DagsterRun, built: list[StepReport] | None, window: PollWindow
) -> RunReport | None:
    return run_report(
        source=window.source,
        workflow=_workflow(run),
        run_id=run.run_id,
        metadata_id=run.root_run_id or "",  # what its retries share
        status=_STATUSES[run.status],
        will_retry=run.status == "FAILURE" and run.tag(_WILL_RETRY) == "true",
        started_at=run.start_time,
        ended_at=run.end_time or run.update_time,
        url=api.link_to(run),
        partition=fitted_name(_partition(run)),
        steps=built or None,
    )


def _is_undecided(run: DagsterRun, window: PollWindow) -> bool:
    just_ended = run.end_time is not None and abs(window.now - run.end_time) < TIME_TO_DECIDE
    return run.status == "FAILURE" and just_ended and not run.tag(_WILL_RETRY)


def _partition(run: DagsterRun) -> str:
    """Scheduled runs have one too, because Tuesday's run does not make up for Monday's failure."""
    first, last = (run.tag(f"dagster/asset_partition_range_{end}") for end in ("start", "end"))
    return run.tag("dagster/partition") or (first if first == last else f"{first}...{last}")


def _workflow(run: DagsterRun) -> str:
    """Assets that are materialised outside any job all share one hidden job, which would mix them up."""
    if not is_hidden(run.job_name):
        return run.job_name
    assets = ", ".join(sorted("/".join(asset.path) for asset in run.asset_selection or ()))
    return run.tag("dagster/schedule_name") or assets or run.job_name


provider = Dagster()
