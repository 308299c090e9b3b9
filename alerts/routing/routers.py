"""Every reason why a destination hears of an alert."""

from collections.abc import Callable, Iterable, Sequence

from alerts.incidents.alerts.models import AlertRow
from alerts.routing.escalation.withholding import without_noise
from alerts.routing.fallback import fallback_routes
from alerts.routing.one_mail import one_mail_each
from alerts.routing.own_fault_routes import own_fault_routes
from alerts.routing.rules.routes import rule_routes
from alerts.routing.workflows.routes import workflow_routes
from deliveries.queueing import Route

# Of several routes to one destination the first is kept, and a rule's has the timeouts; so rules come first.
ROUTERS: list[Callable[[Sequence[AlertRow]], Iterable[Route]]] = [workflow_routes]


def routes_for(alerts: Sequence[AlertRow], *, record: bool = False) -> list[Route]:
    """Asked when alerts are raised and again at the check, so that the settings of that moment count.

    Those two `record` which rules matched. Anyone else may ask, and changes nothing.
    """
    return one_mail_each(offered_routes(alerts, record=record))


def offered_routes(alerts: Sequence[AlertRow], *, record: bool = False) -> list[Route]:
    """With every way to a person, of which only one is taken."""
    if not alerts:
        return []
    routes = [*rule_routes(alerts, record), *(route for router in ROUTERS for route in router(alerts))]
    return without_noise(with_last_resorts(routes, alerts), alerts)


def with_last_resorts(routes: list[Route], alerts: Sequence[AlertRow]) -> list[Route]:
    """These routers ask where the alerts go already."""
    return [*routes, *own_fault_routes(alerts, routes), *fallback_routes(alerts, routes)]
