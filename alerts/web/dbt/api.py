from typing import Annotated, Self

from django.http import HttpRequest, HttpResponse
from ninja import Router
from pydantic import BaseModel, Field, TypeAdapter, model_validator

from alerts.common.budget import COUNTED
from alerts.common.environments import PRODUCTION, Environment
from alerts.facts.catalog.identity import AssetKey
from alerts.facts.events.reports import AnyEventReport
from alerts.facts.events.store import store_events
from alerts.facts.uptime.lateness import Arrival
from alerts.facts.workflows.reports import RunReport
from alerts.facts.workflows.store import store_runs
from alerts.intake.dbt.cloud import DELIVERIES, CloudWebhook, run_reports
from alerts.intake.dbt.exposures import with_exposures_settled
from alerts.intake.dbt.withdrawals import withdraw_omitted
from alerts.web.api.answers import accepted
from alerts.web.api.auth import reporter_of
from alerts.web.api.body import read_items, report_route
from alerts.web.dbt.signature import DbtCloudSignature
from deliveries.db.locks import catalog_lock

router = Router(tags=["dbt"])


class Invocation(BaseModel):
    """Its lists have no limits of their own, so that a large project is stored in one transaction."""

    runs: Annotated[list[RunReport], Field(fail_fast=True), COUNTED] = []
    events: Annotated[list[AnyEventReport], Field(fail_fast=True), COUNTED] = []
    environment: Environment = Field(PRODUCTION, description="Of the runs and events that name none.")

    @model_validator(mode="after")
    def _hand_down_environment(self) -> Self:
        for report in (*self.runs, *self.events) if self.environment != PRODUCTION else ():
            if "environment" not in report.model_fields_set:
                report.environment = self.environment
        return self


_INVOCATIONS = TypeAdapter(list[Invocation])


@router.post("/dbt", **report_route(Invocation))
def report_invocation(request: HttpRequest) -> HttpResponse:
    """What `tocsin report_dbt` sends: runs and events, stored together or not at all."""
    invocations = read_items(request, _INVOCATIONS)
    runs = [run for invocation in invocations for run in invocation.runs]
    events = [event for invocation in invocations for event in invocation.events]
    reporter, arrival = reporter_of(request), Arrival.of(request)
    reporter.ensure_may_report(AssetKey(run.workflow, run.source, run.type) for run in runs)
    with catalog_lock():
        withdraw_omitted(events)
        store_events(with_exposures_settled(events, runs, reporter), reporter, arrival=arrival)
        store_runs(runs, arrival=arrival, reporters=[reporter] * len(runs))
    return accepted(len(runs) + len(events))


@router.post("/dbt-cloud", **report_route(CloudWebhook, auth=DbtCloudSignature()))
def report_cloud_run(request: HttpRequest) -> HttpResponse:
    """dbt Cloud's webhook. It is signed with a secret of dbt Cloud's, and takes no token."""
    reports = run_reports(read_items(request, DELIVERIES))
    store_runs(reports)
    return accepted(len(reports))
