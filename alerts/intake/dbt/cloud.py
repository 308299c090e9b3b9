"""dbt Cloud's webhook, which tells of a job's runs and nothing of its models."""

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from pydantic.alias_generators import to_camel

from alerts.common.fields import ErrorText, Name, OptionalName, OptionalTime, RunId
from alerts.common.lengths import MAX_SOURCE
from alerts.facts.catalog.identity import fitted_name
from alerts.facts.workflows.models import ALERTING, RunStatus
from alerts.facts.workflows.reports import RunReport

_BY_CODE = {
    1: RunStatus.PENDING,
    2: RunStatus.PENDING,
    3: RunStatus.RUNNING,
    10: RunStatus.SUCCESSFUL,
    20: RunStatus.FAILED,
    30: RunStatus.ABORTED,
}


class JobRun(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    job_name: Name
    run_id: RunId
    project_name: OptionalName = ""
    environment_name: OptionalName = ""
    run_status_code: int | None = None
    run_status_message: ErrorText = ""
    run_started_at: OptionalTime = None
    run_finished_at: OptionalTime = None
    run_errored_at: OptionalTime = None


class CloudWebhook(BaseModel):
    event_type: str = Field(alias="eventType")
    data: JobRun


DELIVERIES = TypeAdapter(list[CloudWebhook])


def run_reports(deliveries: list[CloudWebhook]) -> list[RunReport]:
    """`completed` only says that a run ended, and a failed run is sent as `errored` too."""
    reports = []
    for delivery in deliveries:
        run = delivery.data
        errored = delivery.event_type == "job.run.errored"
        if status := _BY_CODE.get(run.run_status_code or 0, RunStatus.FAILED if errored else None):
            source = "/".join(filter(None, ("dbt-cloud", run.project_name, run.environment_name)))
            has_error = status in ALERTING and run.run_status_message != "None"
            reports.append(
                RunReport(
                    workflow=run.job_name,
                    source=fitted_name(source, MAX_SOURCE),  # projects often have jobs of the same name
                    run_id=run.run_id,
                    status=status,
                    started_at=run.run_started_at,
                    ended_at=run.run_finished_at or run.run_errored_at,
                    error=run.run_status_message if has_error else "",
                )
            )
    return reports
