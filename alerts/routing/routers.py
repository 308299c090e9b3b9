"""Every reason why a destination hears of an alert."""

from collections.abc import Callable, Iterable, Sequence

from alerts.inbox.models import AlertRow
from alerts.routing.administrators import administrator_routes
from alerts.routing.one_mail import one_mail_each
from alerts.rules.routes import rule_routes
from alerts.workflows.routes import workflow_routes
from deliveries.outbox import Route

# Of several routes to one destination the first is kept, and a rule's has the timeouts.
ROUTERS: list[Callable[[Sequence[AlertRow]], Iterable[Route]]] = [
    rule_routes,
    workflow_routes,
    administrator_routes,
]


def routes_for(alerts: Sequence[AlertRow]) -> list[Route]:
    """Asked when alerts are raised and again at the check, so that the settings of that moment count."""
    return one_mail_each([route for router in ROUTERS for route in router(alerts)]) if alerts else []
