"""Every reason why a destination hears of an alert."""

from collections.abc import Callable, Iterable, Sequence

from alerts.escalation.withholding import without_noise
from alerts.inbox.models import AlertRow
from alerts.routing.administrators import administrator_routes
from alerts.routing.one_mail import one_mail_each
from alerts.rules.routes import rule_routes
from alerts.workflows.routes import workflow_routes
from deliveries.queueing import Route

# Of several routes to one destination the first is kept, and a rule's has the timeouts; so rules come first.
ROUTERS: list[Callable[[Sequence[AlertRow]], Iterable[Route]]] = [workflow_routes, administrator_routes]


def routes_for(alerts: Sequence[AlertRow], *, record: bool = False) -> list[Route]:
    """Asked when alerts are raised and again at the check, so that the settings of that moment count.

    Those two `record` which rules matched. Anyone else may ask, and changes nothing.
    """
    if not alerts:
        return []
    routes = [*rule_routes(alerts, record), *(route for router in ROUTERS for route in router(alerts))]
    return one_mail_each(without_noise(routes, alerts))
