from django.http import HttpRequest, HttpResponse
from ninja import Query, Router
from ninja.errors import HttpError
from pydantic import BaseModel

from alerts.common.budget import MAX_ITEMS
from alerts.common.fields import Source
from alerts.facts.catalog.identity import AssetKey
from alerts.facts.catalog.models import AssetType
from alerts.intake.alertmanager.refusals import end_old_refusal, note_refusal
from alerts.intake.alertmanager.reports import NOTIFICATIONS, Notification, service_named_in
from alerts.intake.alertmanager.store import store_conditions
from alerts.web.api.answers import accepted
from alerts.web.api.auth import reporter_of
from alerts.web.api.body import read_items, report_route, start_of_body

router = Router(tags=["Integrations"])


class Sender(BaseModel):
    source: Source = "alertmanager"


@router.post("/alertmanager", **report_route(Notification))
def report_alertmanager(request: HttpRequest, sender: Query[Sender]) -> HttpResponse:
    """Alertmanager's webhook. Each receiver is a service, and its alerts go to the channels picked for it."""
    reporter = reporter_of(request)
    try:
        notifications = read_items(request, NOTIFICATIONS)
        count = sum(len(notification.alerts) for notification in notifications)
        if count > MAX_ITEMS:
            raise HttpError(413, f"{count:,} alerts is over the limit of {MAX_ITEMS:,}")
    except HttpError as refusal:
        service = AssetKey(service_named_in(start_of_body(request)), sender.source, AssetType.SERVICE)
        reporter.ensure_may_report([service])
        note_refusal(service, refusal)
        raise
    services = [
        AssetKey(notification.service, sender.source, AssetType.SERVICE) for notification in notifications
    ]
    reporter.ensure_may_report(services)
    for service, notification in zip(services, notifications, strict=True):
        store_conditions(service, notification.reports(), reporter)
        end_old_refusal(service)
    return accepted(count)
