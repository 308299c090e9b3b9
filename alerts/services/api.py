from django.http import HttpRequest, HttpResponse
from ninja import Query, Router
from pydantic import BaseModel

from alerts.accounts.roles import Permission
from alerts.api.answers import Accepted, accepted
from alerts.api.auth import Requires
from alerts.api.errors import REFUSALS
from alerts.catalog.identity import AssetKey
from alerts.catalog.models import AssetType
from alerts.intake.body import documented_body, read_items
from alerts.intake.fields import Source
from alerts.services.alertmanager import NOTIFICATIONS, Notification
from alerts.services.store import store_conditions

router = Router(tags=["Integrations"])


class Sender(BaseModel):
    source: Source = "alertmanager"


@router.post(
    "/alertmanager",
    auth=Requires(Permission.REPORT),
    response={200: Accepted, **REFUSALS},
    openapi_extra=documented_body(Notification),
)
def report_alertmanager(request: HttpRequest, sender: Query[Sender]) -> HttpResponse:
    """Alertmanager's webhook. Each receiver is a service, and its alerts go to the channels picked for it."""
    notifications = read_items(request, NOTIFICATIONS)
    for notification in notifications:
        service = AssetKey(notification.service, sender.source, AssetType.SERVICE)
        store_conditions(service, notification.reports())
    return accepted(sum(len(notification.alerts) for notification in notifications))
