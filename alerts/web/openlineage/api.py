from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Router

from alerts.intake.openlineage.spec import LINEAGE_EVENTS
from alerts.intake.openlineage.store import store_lineage
from alerts.web.api.answers import accepted
from alerts.web.api.auth import reporter_of
from alerts.web.api.body import read_items, report_route
from alerts.web.api.errors import REFUSALS

router = Router(tags=["OpenLineage"])


@router.post("/lineage", **report_route(dict[str, Any]))
def report_lineage(request: HttpRequest) -> HttpResponse:
    """An OpenLineage run, job or dataset event, as the stock clients send it."""
    events = read_items(request, LINEAGE_EVENTS)
    store_lineage(events, reporter_of(request))
    return accepted(len(events))


@router.post("/lineage/batch", **report_route(dict[str, Any], response={204: None, **REFUSALS}))
def report_lineage_batch(request: HttpRequest) -> HttpResponse:
    """A list of OpenLineage events."""
    store_lineage(read_items(request, LINEAGE_EVENTS), reporter_of(request))
    return HttpResponse(status=204)
