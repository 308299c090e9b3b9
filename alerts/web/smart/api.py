from django.http import HttpRequest, HttpResponse
from ninja import Router

from alerts.detection.smart.reports import BATCH_REPORTS, BatchReport
from alerts.detection.smart.store import store_batches
from alerts.web.api.answers import accepted
from alerts.web.api.auth import reporter_of
from alerts.web.api.body import read_items, report_route

router = Router(tags=["Metrics"])


@router.post("/metrics", **report_route(BatchReport))
def report_batches(request: HttpRequest) -> HttpResponse:
    """Report one batch or a list, for smart alerts. Reporting the same batch twice is harmless."""
    reports = read_items(request, BATCH_REPORTS)
    store_batches(reports, reporter_of(request))
    return accepted(len(reports))
