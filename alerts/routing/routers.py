"""Every reason why a destination hears of an alert."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from alerts.escalation.withholding import without_noise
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


def routes_for(alerts: Sequence[AlertRow], *, record: bool = False) -> list[Route]:
    """Asked when alerts are raised and again at the check, so that the settings of that moment count.

    Those two `record` which rules matched. Anyone else may ask, and changes nothing.
    """
    routers = [partial(rule_routes, record=record) if r is rule_routes else r for r in ROUTERS]
    routes = [route for router in routers for route in router(alerts)] if alerts else []
    return one_mail_each(without_noise(routes, alerts))
