"""A source that cannot be read is one alert, until it answers again."""

from datetime import datetime

from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from alerts.incidents.alerts.models import Kind
from alerts.intake.sources.models import PollState
from alerts.routing.own_faults import OwnFault, alert_on
from alerts.routing.resolver.last_resorts import part_name
from channels.message import Severity

# Failed polls in a row, a minute apart: enough to outlast a restart of the tool.
PATIENCE = 3


def unreachable_sources() -> set[str]:
    """The `Asset.source` names whose polls keep failing, so that nothing is known of their recent runs."""
    return set(_unreachable().values_list("source__name", flat=True))


def sources_read_until() -> dict[str, datetime]:
    """For each polled `Asset.source`, the time up to which its runs are known."""
    states = PollState.objects.filter(source__active=True)
    return dict(states.values_list("source__name", Coalesce("read_until", "watched_since")))


def watch_sources(now: datetime) -> None:
    alert_on(_faults, Kind.SOURCE_UNREACHABLE, "polling", Severity.CRITICAL, now)


def _faults() -> list[OwnFault]:
    return [
        OwnFault(
            part_name(Kind.SOURCE_UNREACHABLE, state.source.name),
            f"source:{state.pk}:{state.failing_since}",
            f'The source "{state.source.name}" cannot be reached',
            state.last_error,
        )
        for state in _unreachable().select_related("source")
    ]


def _unreachable() -> QuerySet[PollState]:
    return PollState.objects.filter(source__active=True, failures__gte=PATIENCE)
