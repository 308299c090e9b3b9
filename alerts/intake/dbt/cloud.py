"""dbt Cloud's webhook, which tells of a job's runs and nothing of its models."""

import hmac

from django.conf import settings
from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import APIKeyHeader
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from pydantic.alias_generators import to_camel

from alerts.catalog.identity import fitted_name
from alerts.catalog.models import MAX_SOURCE
from alerts.intake.body import read_bytes
from alerts.intake.fields import ErrorText, Name, OptionalName, OptionalTime, RunId
from alerts.workflows.models import ALERTING, RunStatus
from alerts.workflows.reports import RunReport

_BY_CODE = {
    1: RunStatus.PENDING,
    2: RunStatus.PENDING,
    3: RunStatus.RUNNING,
    10: RunStatus.SUCCESSFUL,
    20: RunStatus.FAILED,
    30: RunStatus.ABORTED,
}


class DbtCloudSignature(APIKeyHeader):
    param_name = "Authorization"

    def authenticate(self, request: HttpRequest, key: str | None) -> bool:
        if not settings.DBT_CLOUD_SECRETS:
            raise HttpError(401, "Put the webhook's secret in TOCSIN_DBT_CLOUD_SECRETS")
        body, given = read_bytes(request), (key or "").strip().lower().encode()
        for secret in settings.DBT_CLOUD_SECRETS:
            if hmac.compare_digest(hmac.digest(secret.encode(), body, "sha256").hex().encode(), given):
                return True
        raise HttpError(401, "The signature matches none of TOCSIN_DBT_CLOUD_SECRETS")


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


class Delivery(BaseModel):
    event_type: str = Field(alias="eventType")
    data: JobRun


DELIVERIES = TypeAdapter(list[Delivery], config={"defer_build": True})


def run_reports(deliveries: list[Delivery]) -> list[RunReport]:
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
