from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Case, Count, F, QuerySet, When, Window
from django.db.models.functions import RowNumber
from django.http import HttpRequest, HttpResponse
from ninja import Path, Query, Router
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from alerts.accounts.roles import Permission
from alerts.common.fields import Id, OptionalTime
from alerts.facts.catalog.identity import AssetKey
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.reporter import Reporter
from alerts.facts.uptime.lateness import Arrival
from alerts.facts.workflows.models import Run, RunStatus, Step
from alerts.facts.workflows.reports import RUN_REPORTS, BareRunReport, RunReport
from alerts.facts.workflows.store import store_runs
from alerts.incidents.searching import during
from alerts.intake.group_commit import GroupCommit
from alerts.web.api.answers import accepted, listed
from alerts.web.api.auth import Requires, reporter_of
from alerts.web.api.body import read_items, report_route
from alerts.web.api.errors import REFUSALS
from alerts.web.api.filters import ByWorkflow, one_of
from alerts.web.api.paging import Page
from deliveries.db.sql import select

router = Router(tags=["Runs"])
_FEW = 20
STEPS_LISTED = 50
_IS_SKIPPED = Case(When(status=RunStatus.SKIPPED, then=1), default=0)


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
    status: list[RunStatus] = []


class StoredStep(BaseModel):
    name: str
    status: RunStatus
    error: str
    asset_id: int | None = Field(description="The table that it builds, or its test.")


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
    steps: list[StoredStep] = Field(
        description=f"Those that did not succeed, the skipped last. A list has the first {STEPS_LISTED}."
    )
    step_count: int


_OWN = [
    name
    for name in StoredRun.model_fields
    if name not in ("workflow", "source", "environment", "steps", "step_count")
]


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
    runs = Run.objects.filter(one_of(status=query.status), during("at", "at", query.start, query.end))
    found, cursor = query.page(_columns(runs), by_time="at")
    return listed(_presented(found, STEPS_LISTED), cursor)


@router.get("/runs/{id}", auth=Requires(Permission.READ), response={200: StoredRun, **REFUSALS})
def get_run(request: HttpRequest, id: Path[Id]) -> StoredRun:
    """One attempt, by its `id` and not its `run_id`, with every step that did not succeed."""
    if not (found := _presented(list(_columns(Run.objects.filter(id=id))), None)):
        raise HttpError(404, f"There is no run {id}")
    return StoredRun(**found[0])


def _columns(runs: QuerySet[Run]) -> QuerySet[Any]:
    return runs.values_list(*_OWN, "asset_id", "at", named=True)


def _presented(found: Sequence[Any], most_steps: int | None) -> list[dict[str, Any]]:
    # Not joined: PostgreSQL would do that for every run of one instant before it sorts them.
    assets = select(Asset, ["id", "name", "source", "environment"], "id", {run.asset_id for run in found})
    named = {
        pk: {"workflow": name, "source": source, "environment": environment}
        for pk, name, source, environment in assets
    }
    items: dict[int, dict[str, Any]] = {
        run.id: dict(zip(_OWN, run, strict=False), steps=[], step_count=0) | named[run.asset_id]
        for run in found
        if run.asset_id in named
    }
    steps = Step.objects.filter(run__among=list(items)).annotate(
        place=Window(RowNumber(), partition_by="run", order_by=[_IS_SKIPPED.asc(), F("id").asc()]),
        total=Window(Count("id"), partition_by="run"),
    )
    shown = steps.filter(place__lte=most_steps) if most_steps else steps
    for step in shown.order_by("place").values("run", "place", "total", *StoredStep.model_fields):
        items[step["run"]]["steps"].append({name: step[name] for name in StoredStep.model_fields})
        items[step["run"]]["step_count"] = step["total"]
    return list(items.values())
