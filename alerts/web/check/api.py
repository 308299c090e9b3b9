from datetime import datetime

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Path, Query, Router, Status
from pydantic import BaseModel, Field

from alerts.accounts.roles import Permission
from alerts.common.fields import Id, OptionalName, OptionalTime
from alerts.detection.check.check import run_check
from alerts.facts.catalog.models import Asset
from alerts.web.api.answers import listed
from alerts.web.api.auth import Requires, token_of
from alerts.web.api.errors import REFUSALS
from alerts.web.api.filters import OWN_ASSET, AssetLink, ByWorkflow, Environments, Ids, Names, one_of
from alerts.web.api.paging import Page, page_of
from channels.models import Channel
from deliveries.log import alerts_of
from deliveries.log_search import about_assets, mentioning
from deliveries.models import LogEntry, LogLink

router = Router(tags=["Delivery"])
MAY_READ_LOG = Requires(Permission.VIEW_NOTIFICATION_LOGS)


class CheckResult(BaseModel):
    id: int
    at: datetime
    new_alerts: int
    undelivered: int
    notices: int
    skipped: int


class LogFilter(ByWorkflow):
    status: list[LogEntry.Status] = []
    alert: Ids = []
    environment: Environments = Field([], description="By default every one, as a message may span them.")
    channel: Names = []
    code: Names = []
    possibly_repeated: bool | None = None
    q: OptionalName = Field("", description="A phrase in the workflow, recipient, subject or reason.")
    start: OptionalTime = None
    end: OptionalTime = None

    def of_any_workflow(self) -> QuerySet[LogEntry]:
        conditions = {"at__gte": self.start, "at__lte": self.end, "possibly_repeated": self.possibly_repeated}
        found = LogEntry.objects.filter(
            one_of(status=self.status, code=self.code),
            mentioning(self.q) if self.q else Q(),
            **{name: value for name, value in conditions.items() if value is not None},
        )
        if self.channel:
            ids = list(Channel.with_built_in.filter(name__in=self.channel).values_list("id", flat=True))
            # With every status named, the channel's index serves.
            found = found.filter(channel__in=ids, status__in=LogEntry.Status.values)
        return found

    def spans_environments(self) -> bool:
        return True


class LogRow(BaseModel):
    id: int
    at: datetime
    status: LogEntry.Status
    code: str
    reason: str
    rule_id: int | None
    channel: str
    recipient: str
    alerts: list[int]
    message_id: str
    attempt: int | None
    possibly_repeated: bool
    subject: str


class LogRowWithContent(LogRow):
    content: str


def _links_to(assets: QuerySet[Asset], links: QuerySet[LogLink]) -> QuerySet[LogLink]:
    """Each link's asset is looked up. A join could start from the assets, and read all their links."""
    return links.alias(asset=Subquery(OWN_ASSET.probe(assets).values("id"))).filter(asset__isnull=False)


_BY_LINKS = AssetLink(
    about_assets, lambda assets: _links_to(assets, LogLink.objects.filter(entry=OuterRef("pk")))
)
_COLUMNS = {name: name for name in LogRow.model_fields if name != "alerts"} | {"channel": "channel_name"}


@router.post(
    "/checks", auth=Requires(Permission.MANAGE_WORKFLOW_ALERTS), response={202: CheckResult, **REFUSALS}
)
def start_check(request: HttpRequest) -> Status[CheckResult]:
    """Run a failure check. Its messages are queued when this answers, and workers send them."""
    return Status(202, CheckResult(**vars(run_check(f"token {token_of(request).name}"))))


@router.get("/log", auth=MAY_READ_LOG, response={200: Page[LogRow], **REFUSALS})
def list_log(request: HttpRequest, query: Query[LogFilter]) -> HttpResponse:
    """The execution log, newest first: every attempt to send, and every decision not to."""
    entries = query.of_any_workflow().values_list(*_COLUMNS.values(), "pk", named=True)
    if not query.alert:
        found, cursor = query.page(entries, "at", _BY_LINKS)  # the order of the index on status
    else:
        links = LogLink.objects.filter(alert_id__in=query.alert)
        if (assets := query.assets()) is not None:
            links = _links_to(assets, links)
        found, cursor = page_of(entries.filter(id__in=links.values("entry")), query, "at")
    alerts = alerts_of(found)
    return listed([dict(zip(_COLUMNS, row, strict=False), alerts=alerts[row.id]) for row in found], cursor)


@router.get("/log/{id}", auth=MAY_READ_LOG, response={200: LogRowWithContent, **REFUSALS})
def get_log_row(request: HttpRequest, id: Path[Id]) -> LogRowWithContent:
    """One row, with the message as it was sent."""
    entry = get_object_or_404(LogEntry, pk=id)
    return LogRowWithContent(**vars(entry), channel=entry.channel_name, alerts=alerts_of([entry])[entry.pk])
