"""Every reason why a destination hears of an alert."""

from collections.abc import Callable, Iterable, Sequence

from alerts.inbox.models import AlertRow
from alerts.routing.administrators import administrator_routes
from alerts.workflows.routes import workflow_routes
from deliveries.outbox import Route

ROUTERS: list[Callable[[Sequence[AlertRow]], Iterable[Route]]] = [workflow_routes, administrator_routes]


def routes_for(alerts: Sequence[AlertRow]) -> list[Route]:
    """Asked when alerts are raised and again at the check, so that the settings of that moment count."""
    return [route for router in ROUTERS for route in router(alerts)] if alerts else []
