"""Prefect 3, self-hosted or in Prefect Cloud."""

from collections.abc import Iterator, Sequence

from django.template.defaultfilters import pluralize

from alerts.facts.catalog.identity import fitted_name
from alerts.facts.workflows.models import ALERTING, RunStatus
from alerts.facts.workflows.reports import RunReport
from alerts.intake.sources.jobs import Definition
from alerts.intake.sources.odd_items import run_report
from alerts.intake.sources.orchestrator import Orchestrator
from alerts.intake.sources.tool import Page, PollWindow, Sighting
from alerts.intake.sources.tools.prefect.api import FlowRun, PrefectApi, PrefectSettings
from alerts.intake.sources.tools.prefect.deployments import definitions

_UNDER_WAY = ("RUNNING", "PAUSED", "CANCELLING")
# SCHEDULED is left out: it covers runs of the future, and those that wait for their retry.
_STATUSES = dict.fromkeys(_UNDER_WAY, RunStatus.RUNNING) | {
    "COMPLETED": RunStatus.SUCCESSFUL,
    "FAILED": RunStatus.FAILED,
    "CRASHED": RunStatus.FAILED,
    "CANCELLED": RunStatus.ABORTED,
}


class Prefect(Orchestrator[PrefectSettings]):
    key = "prefect"
    label = "Prefect"
    description = "Flow runs from a Prefect 3 server or from Prefect Cloud."
    setup_steps = (
        "Run “prefect config view”, and enter its PREFECT_API_URL.",
        "For Prefect Cloud, create an API key that may read the workspace.",
        "For a server with PREFECT_SERVER_API_AUTH_STRING, enter that login.",
    )
    settings_class = PrefectSettings
    reuses_run_ids = True  # a retry keeps the id, and one that crashes before it starts keeps `run_count` too

    def probe(self, settings: PrefectSettings) -> str:
        count = PrefectApi(settings).post(int, "/flow_runs/count", {})
        self.try_reading(settings)
        return f"Prefect shows {count:,} flow run{pluralize(count)}. {self.try_listing(settings)}"

    def definitions(self, settings: PrefectSettings, window: PollWindow) -> Iterator[Sequence[Definition]]:
        yield definitions(PrefectApi(settings))

    def read(self, settings: PrefectSettings, window: PollWindow) -> Iterator[Page]:
        api = PrefectApi(settings)
        # In this order, a run that ends between the two lists is seen running and then ended.
        for listing in (api.runs_in(_UNDER_WAY), api.runs_ended_since(window.since)):
            for page in listing:
                runs = [run for run in page if run.state_type in _STATUSES and not run.is_part_of_another]
                names = api.workflow_names(runs)
                reports = [_report(api, run, names[run.id], window) for run in runs if run.id in names]
                yield [Sighting(report) for report in reports if report]


def _report(api: PrefectApi, run: FlowRun, workflow: str, window: PollWindow) -> RunReport | None:
    status = _STATUSES[run.state_type or ""]
    return run_report(
        source=window.source,
        workflow=workflow,
        run_id=run.id,
        metadata_id=fitted_name(run.name),
        status=status,
        started_at=run.start_time,
        ended_at=run.end_time,
        error=(run.message or run.state_name or "") if status in ALERTING else "",
        url=api.link_to(run),
    )


provider = Prefect()
