from datetime import datetime
from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from alerts.accounts.roles import Permission
from alerts.common.environments import PRODUCTION
from alerts.common.fields import OptionalName, OptionalTime
from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import CheckStatus, Event, EventType, events_with
from alerts.facts.events.reports import EVENT_REPORTS, EventReport
from alerts.facts.events.store import store_events
from alerts.facts.uptime.lateness import Arrival
from alerts.incidents.searching import during
from alerts.web.api.answers import accepted
from alerts.web.api.auth import Requires, reporter_of
from alerts.web.api.body import read_items, report_route
from alerts.web.api.errors import REFUSALS
from alerts.web.api.filters import Environments, Names, any_of, in_environments, one_of
from alerts.web.api.paging import Page, Paging, page_of
from channels.message import AssetInfo

router = Router(tags=["Events"])


class EventFilter(Paging):
    asset: Names = Field([], description="By name. A table's events include those of its checks.")
    q: OptionalName = Field("", description="Part of the name of the event's own asset.")
    type: list[EventType] = []
    status: list[CheckStatus] = []
    source: Names = []
    environment: Environments = []
    start: OptionalTime = None
    end: OptionalTime = None


class StoredEvent(BaseModel):
    id: int
    type: EventType
    asset: AssetInfo
    source: str
    status: str
    at: datetime
    token: str | None = Field(description="The name of the token that reported it.")
    updated_by: str
    is_bot: bool
    url: str
    data: dict[str, Any] = Field(description="The other fields of the report.")
    changes: dict[str, Any] | None = Field(description="For a schema: columns added, deleted and updated.")


@router.post("/events", **report_route(EventReport))
def report_events(request: HttpRequest) -> HttpResponse:
    """Report one event or a list. Reporting the same thing twice is harmless, in any order."""
    reports = read_items(request, EVENT_REPORTS)
    store_events(reports, reporter_of(request), arrival=Arrival.of(request))
    return accepted(len(reports))


@router.get("/events", auth=Requires(Permission.READ), response={200: Page[StoredEvent], **REFUSALS})
def list_events(request: HttpRequest, query: Query[EventFilter]) -> Page[StoredEvent]:
    """Events, newest first."""
    events = Event.objects.select_related("asset").filter(
        in_environments(query.environment or [PRODUCTION]),
        any_of(events_with("type", value) for value in query.type),
        any_of(events_with("status", value) for value in query.status),
        one_of(source=query.source),
        during("at", "at", query.start, query.end),
    )
    if query.q:  # found first, or the database would read every event's name
        named = Asset.objects.filter(name__icontains=query.q)
        events = events.filter(asset__among=list(named.values_list("id", flat=True)))
    if query.asset:
        ids = list(Asset.objects.filter(name__in=query.asset).values_list("id", flat=True))
        events = events.filter(Q(asset__among=ids) | Q(table__among=ids))
    found, cursor = page_of(events, query, by_time="at")
    items = [
        StoredEvent(
            asset=AssetInfo(e.asset_id, e.asset.type, e.asset.source, e.asset.name, e.asset.environment),
            **vars(e),
        )
        for e in found
    ]
    return Page[StoredEvent](items=items, next=cursor)
