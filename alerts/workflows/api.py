from datetime import datetime

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router
from pydantic import BaseModel

from alerts.accounts.roles import Permission
from alerts.api.answers import Accepted, accepted
from alerts.api.auth import Requires
from alerts.api.errors import REFUSALS
from alerts.api.filters import ByWorkflow
from alerts.api.paging import Page, page_of
from alerts.intake.body import documented_body, read_items
from alerts.intake.fields import OptionalTime
from alerts.intake.group_commit import GroupCommit
from alerts.workflows.models import Run, RunStatus
from alerts.workflows.reports import RUN_REPORTS, RunReport
from alerts.workflows.store import store_runs

router = Router(tags=["Runs"])
_FEW = 20
# Apart, so that one run waits for no list.
_store_few, _store_many = GroupCommit(store_runs), GroupCommit(store_runs)


class RunFilter(ByWorkflow):
    start: OptionalTime = None
    end: OptionalTime = None
    status: RunStatus | None = None


class StoredRun(BaseModel):
    id: int
    workflow: str
    source: str
    run_id: str
    attempt: int
    status: RunStatus
    will_retry: bool
    started_at: datetime | None
    ended_at: datetime | None
    error: str
    metadata_id: str
    url: str


@router.post(
    "/runs",
    auth=Requires(Permission.REPORT),
    response={200: Accepted, **REFUSALS},
    openapi_extra=documented_body(RunReport),
)
def report_runs(request: HttpRequest) -> HttpResponse:
    """Report one run or a list. Reporting the same thing twice is harmless, in any order."""
    reports = read_items(request, RUN_REPORTS)
    (_store_few if len(reports) <= _FEW else _store_many)(reports)
    return accepted(len(reports))


@router.get("/runs", auth=Requires(Permission.READ), response={200: Page[StoredRun], **REFUSALS})
def list_runs(request: HttpRequest, query: Query[RunFilter]) -> Page[StoredRun]:
    """Run history, newest first. `start` and `end` bound when a run ended or, until then, when it started."""
    runs = query.narrow(Run.objects.select_related("asset"), "asset")
    conditions = {"at__gte": query.start, "at__lte": query.end, "status": query.status}
    found, cursor = page_of(runs.filter(**{k: v for k, v in conditions.items() if v}), query, by_time="at")
    items = [StoredRun(workflow=run.asset.name, source=run.asset.source, **vars(run)) for run in found]
    return Page[StoredRun](items=items, next=cursor)
