from django.http import HttpRequest, HttpResponse
from ninja import Router

from alerts.accounts.roles import Permission
from alerts.detection.smart.reports import BATCH_REPORTS, BatchReport
from alerts.detection.smart.store import store_batches
from alerts.web.api.answers import Accepted, accepted
from alerts.web.api.auth import Requires, reporter_of
from alerts.web.api.body import documented_body, read_items
from alerts.web.api.errors import REFUSALS

router = Router(tags=["Metrics"])


@router.post(
    "/metrics",
    auth=Requires(Permission.REPORT),
    response={200: Accepted, **REFUSALS},
    openapi_extra=documented_body(BatchReport),
)
def report_batches(request: HttpRequest) -> HttpResponse:
    """Report one batch or a list, for smart alerts. Reporting the same batch twice is harmless."""
    reports = read_items(request, BATCH_REPORTS)
    store_batches(reports, reporter_of(request))
    return accepted(len(reports))
