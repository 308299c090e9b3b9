from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Router

from alerts.accounts.roles import Permission
from alerts.intake.openlineage.spec import LINEAGE_EVENTS
from alerts.intake.openlineage.store import store_lineage
from alerts.web.api.answers import Accepted, accepted
from alerts.web.api.auth import Requires, reporter_of
from alerts.web.api.body import documented_body, read_items
from alerts.web.api.errors import REFUSALS

router = Router(tags=["OpenLineage"])
_BODY = documented_body(dict[str, Any])


@router.post(
    "/lineage", auth=Requires(Permission.REPORT), response={200: Accepted, **REFUSALS}, openapi_extra=_BODY
)
def report_lineage(request: HttpRequest) -> HttpResponse:
    """An OpenLineage run, job or dataset event, as the stock clients send it."""
    events = read_items(request, LINEAGE_EVENTS)
    store_lineage(events, reporter_of(request))
    return accepted(len(events))


@router.post(
    "/lineage/batch", auth=Requires(Permission.REPORT), response={204: None, **REFUSALS}, openapi_extra=_BODY
)
def report_lineage_batch(request: HttpRequest) -> HttpResponse:
    """A list of OpenLineage events."""
    store_lineage(read_items(request, LINEAGE_EVENTS), reporter_of(request))
    return HttpResponse(status=204)
