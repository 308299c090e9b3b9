from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from alerts.common.environments import PRODUCTION, Environment
from alerts.intake.openlineage.spec import LINEAGE_EVENTS, LineageEvent
from alerts.intake.openlineage.store import store_lineage
from alerts.web.api.answers import accepted
from alerts.web.api.auth import reporter_of
from alerts.web.api.body import read_items, report_route
from alerts.web.api.errors import REFUSALS

router = Router(tags=["OpenLineage"])


class Defaults(BaseModel):
    """In the address, since the stock clients cannot add a field to an event."""

    environment: Environment = Field(PRODUCTION, description="Of the events that name none.")


def _events(request: HttpRequest, defaults: Defaults) -> Sequence[LineageEvent]:
    events = read_items(request, LINEAGE_EVENTS)
    for event in events if defaults.environment != PRODUCTION else ():
        if "environment" not in event.model_fields_set:
            event.environment = defaults.environment
    return events


@router.post("/lineage", **report_route(dict[str, Any]))
def report_lineage(request: HttpRequest, defaults: Query[Defaults]) -> HttpResponse:
    """An OpenLineage run, job or dataset event, as the stock clients send it."""
    events = _events(request, defaults)
    store_lineage(events, reporter_of(request))
    return accepted(len(events))


@router.post("/lineage/batch", **report_route(dict[str, Any], response={204: None, **REFUSALS}))
def report_lineage_batch(request: HttpRequest, defaults: Query[Defaults]) -> HttpResponse:
    """A list of OpenLineage events."""
    store_lineage(_events(request, defaults), reporter_of(request))
    return HttpResponse(status=204)
