from collections.abc import Sequence
from datetime import datetime

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from alerts.accounts.roles import Permission
from alerts.common.fields import OptionalTime
from alerts.facts.catalog.identity import AssetKey
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.reporter import Reporter
from alerts.facts.uptime.lateness import Arrival
from alerts.facts.workflows.models import Run, RunStatus
from alerts.facts.workflows.reports import RUN_REPORTS, BareRunReport, RunReport
from alerts.facts.workflows.store import store_runs
from alerts.intake.group_commit import GroupCommit
from alerts.web.api.answers import accepted, listed
from alerts.web.api.auth import Requires, reporter_of
from alerts.web.api.body import read_items, report_route
from alerts.web.api.errors import REFUSALS
from alerts.web.api.filters import ByWorkflow
from alerts.web.api.paging import Page
from deliveries.db.sql import select

router = Router(tags=["Runs"])
_FEW = 20


def _store_requests(requests: Sequence[tuple[Reporter, Sequence[BareRunReport]]]) -> None:
    reports: list[BareRunReport] = []
    reporters: list[Reporter] = []
    for reporter, theirs in requests:
        reports += theirs
        reporters += [reporter] * len(theirs)
    store_runs(reports, reporters=reporters)


# Apart, so that one run waits for no list.
_store_few, _store_many = GroupCommit(_store_requests), GroupCommit(_store_requests)


class RunFilter(ByWorkflow):
    start: OptionalTime = None
    end: OptionalTime = None
    status: RunStatus | None = None


class StoredRun(BaseModel):
    id: int
    workflow: str
    source: str
    environment: str
    run_id: str
    attempt: int
    status: RunStatus
    will_retry: bool
    started_at: datetime | None
    ended_at: datetime | None
    error: str
    metadata_id: str
    url: str
    partition: str | None
    host: str | None
    token: str | None = Field(description="The name of the token that reported its status.")


_OWN = [name for name in StoredRun.model_fields if name not in ("workflow", "source", "environment")]


@router.post("/runs", **report_route(RunReport))
def report_runs(request: HttpRequest) -> HttpResponse:
    """Report one run or a list. Reporting the same thing twice is harmless, in any order."""
    reports = read_items(request, RUN_REPORTS)
    reporter = reporter_of(request)
    reporter.ensure_may_report(AssetKey(r.workflow, r.source, r.type) for r in reports)
    if (arrival := Arrival.of(request)).is_live:
        (_store_few if len(reports) <= _FEW else _store_many)([(reporter, reports)])
    else:
        store_runs(reports, arrival=arrival, reporters=[reporter] * len(reports))
    return accepted(len(reports))


@router.get("/runs", auth=Requires(Permission.READ), response={200: Page[StoredRun], **REFUSALS})
def list_runs(request: HttpRequest, query: Query[RunFilter]) -> HttpResponse:
    """Run history, newest first. `start` and `end` bound when a run ended or, until then, when it started."""
    conditions = {"at__gte": query.start, "at__lte": query.end, "status": query.status}
    runs = Run.objects.filter(**{k: v for k, v in conditions.items() if v})
    found, cursor = query.page(runs.values_list(*_OWN, "asset_id", "at", named=True), by_time="at")
    # Not joined: PostgreSQL would do that for every run of one instant before it sorts them.
    assets = select(Asset, ["id", "name", "source", "environment"], "id", {run.asset_id for run in found})
    named = {
        pk: {"workflow": name, "source": source, "environment": environment}
        for pk, name, source, environment in assets
    }
    items = [
        dict(zip(_OWN, run, strict=False)) | named[run.asset_id] for run in found if run.asset_id in named
    ]
    return listed(items, cursor)
