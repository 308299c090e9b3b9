"""Apache Airflow 2.6 and later, through its REST API."""

from collections.abc import Iterator, Sequence
from functools import partial

from django.template.defaultfilters import pluralize

from alerts.facts.workflows.models import RunStatus
from alerts.facts.workflows.reports import RunReport
from alerts.intake.backfills import airflow_partition
from alerts.intake.sources.jobs import Definition
from alerts.intake.sources.odd_items import run_report
from alerts.intake.sources.orchestrator import Orchestrator
from alerts.intake.sources.tool import Explanation, Page, PollWindow, Sighting
from alerts.intake.sources.tools.airflow.api import AirflowApi, AirflowSettings, DagRun
from alerts.intake.sources.tools.airflow.dags import definitions
from alerts.intake.sources.tools.airflow.logs import error_of

_STATUSES = {
    "queued": RunStatus.PENDING,
    "running": RunStatus.RUNNING,
    "success": RunStatus.SUCCESSFUL,
    "failed": RunStatus.FAILED,
}


class Airflow(Orchestrator[AirflowSettings]):
    key = "airflow"
    label = "Airflow"
    description = "DAG runs from Airflow 2.6 or later and Airflow 3, with the failed task's exception."
    setup_steps = (
        "In Airflow, add a user with the role Viewer. It can read DAGs, their runs, task instances and logs.",
        "On Airflow 2, add airflow.api.auth.backend.basic_auth to auth_backends in the [api] section.",
        "Enter the address of Airflow's web server and that user's login. Tocsin finds out the version.",
    )
    settings_class = AirflowSettings
    reuses_run_ids = True  # clearing a run keeps its id

    def probe(self, settings: AirflowSettings) -> str:
        api = AirflowApi(settings)
        count = api.count_runs()
        self.try_reading(settings)
        runs = f"{count:,} DAG run{pluralize(count)}"
        return f"Airflow {api.major} shows this user {runs}. {self.try_listing(settings)}"

    def definitions(self, settings: AirflowSettings, window: PollWindow) -> Iterator[Sequence[Definition]]:
        yield definitions(AirflowApi(settings), window)

    def read(self, settings: AirflowSettings, window: PollWindow) -> Iterator[Page]:
        api = AirflowApi(settings)
        for runs in api.runs_updated_since(window.since):
            partial_runs = set() if settings.ignore_failed_tasks else _with_failed_tasks(api, runs)
            yield [
                Sighting(report, partial(_explanation, api, run))
                for run in runs
                if run.state in _STATUSES
                and (report := _report(api, run, run.identity in partial_runs, window))
            ]


def _report(api: AirflowApi, run: DagRun, is_partial: bool, window: PollWindow) -> RunReport | None:
    return run_report(
        source=window.source,
        workflow=run.dag_id,
        run_id=run.dag_run_id,
        status=RunStatus.PARTIAL_SUCCESS if is_partial else _STATUSES[run.state],
        started_at=run.start_date,
        ended_at=run.end_date,
        url=api.link_to(run),
        partition=airflow_partition(run.run_type, run.partition_key, run.logical_date),
    )


def _explanation(api: AirflowApi, run: DagRun) -> Explanation:
    return Explanation(error_of(api, run))


def _with_failed_tasks(api: AirflowApi, runs: list[DagRun]) -> set[tuple[str, str]]:
    """A run's state follows its last tasks, so a clean-up that always runs hides the failures before it."""
    successes = [run for run in runs if run.state == "success"]
    if not (starts := [run.start_date for run in successes if run.start_date]):
        return set()
    return {task.identity for task in api.failed_tasks_since(min(starts))} & {r.identity for r in successes}


provider = Airflow()
