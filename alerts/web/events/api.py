from datetime import datetime
from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from alerts.accounts.roles import Permission
from alerts.common.environments import PRODUCTION, EnvironmentFilter
from alerts.common.fields import OptionalName, OptionalTime
from alerts.facts.catalog.environments import in_environment
from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import CheckStatus, Event, EventType, events_with
from alerts.facts.events.reports import EVENT_REPORTS, EventReport
from alerts.facts.events.store import store_events
from alerts.facts.uptime.lateness import Arrival
from alerts.web.api.answers import accepted
from alerts.web.api.auth import Requires, reporter_of
from alerts.web.api.body import read_items, report_route
from alerts.web.api.errors import REFUSALS
from alerts.web.api.paging import Page, Paging, page_of
from channels.message import AssetInfo

router = Router(tags=["Events"])


class EventFilter(Paging):
    asset: OptionalName = Field("", description="A name. A table's events include those of its checks.")
    type: EventType | None = None
    status: CheckStatus | None = None
    source: OptionalName = ""
    environment: EnvironmentFilter = None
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
    conditions = {"source": query.source, "at__gte": query.start, "at__lte": query.end}
    events = Event.objects.select_related("asset").filter(
        in_environment(query.environment or PRODUCTION),
        *(events_with(k, v) for k, v in (("type", query.type), ("status", query.status)) if v),
        **{k: v for k, v in conditions.items() if v},
    )
    if query.asset:
        ids = list(Asset.objects.filter(name=query.asset).values_list("id", flat=True))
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
