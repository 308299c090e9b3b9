"""A fault in Tocsin itself goes to its administrators and fallback channels, or else to others."""

from collections.abc import Iterator, Sequence

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from alerts.accounts.models import User
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import AlertRow, Kind
from alerts.routing.channel_state import working_channels
from alerts.routing.fallback import Place, administrators, fallback_places, refusals, routes_to
from alerts.routing.workflows.models import Subscription
from channels.models import Channel, Pace
from deliveries.queueing import Route

_PREFIXES: dict[str, str] = {Kind.CHANNEL_FAILING: "Channel ", Kind.SOURCE_UNREACHABLE: "Source "}
OWN_KINDS = frozenset(_PREFIXES)


def part_name(kind: Kind, name: str) -> str:
    """The name of the service that stands for a channel or a source."""
    return _PREFIXES[kind] + name


def own_fault_routes(alerts: Sequence[AlertRow], routes: Sequence[Route]) -> Iterator[Route]:
    own = [alert for alert in alerts if alert.kind in OWN_KINDS]
    if not own:
        return
    if settings.EMAIL_URL:
        Channel.installation_mail()
    working, refused = working_channels(timezone.now()), refusals([alert.id for alert in own])
    mail = [channel for channel in working.values() if channel.provider.needs_address]
    mail.sort(key=lambda channel: (not channel.built_in, channel.pace == Pace.DIGEST))
    admins = [(channel, address) for channel in mail[:1] for address in administrators()]
    fallbacks = [(channel, address) for channel, address in fallback_places() if channel.pk in working]

    def arrives(route: Route) -> bool:
        return (
            route.channel.pk in working and (route.alert_id, route.channel.pk, route.address) not in refused
        )

    reached = {route.alert_id for route in routes if arrives(route)}
    for alert in own:
        found = [
            *routes_to(admins, alert, "Administrators hear of this"),
            *routes_to(fallbacks, alert, "The fallback hears of Tocsin's own troubles"),
        ]
        if alert.id not in reached and not any(map(arrives, found)):
            for substitutes in _substitutes(alert, working):
                found += substitutes
                if any(map(arrives, substitutes)):
                    break
        yield from found


def _substitutes(alert: AlertRow, working: dict[int, Channel]) -> Iterator[list[Route]]:
    """Those who might hear in place of the administrators, best first."""
    why = "No administrator can be reached, and"
    concerned = _places_in(Subscription.objects.filter(asset__in=_workflows_concerned(alert)), working)
    yield routes_to(concerned, alert, f"{why} it concerns a workflow that alerts here")
    # A pager would wake someone whom it does not concern, and a webhook has no reader.
    read = [c for c in working.values() if not c.provider.is_pager and c.type != "webhook"]
    for channel in sorted(read, key=lambda c: (c.pace == Pace.DIGEST, c.provider.needs_address)):
        picked = Subscription.objects.filter(channel=channel)
        places = _places_in(picked, working) if channel.provider.needs_address else [(channel, "")]
        yield routes_to(places, alert, f"{why} this channel works")


def _workflows_concerned(alert: AlertRow) -> QuerySet[Asset]:
    part = Asset.objects.filter(pk=alert.asset_id).values_list("name", flat=True).first() or ""
    name = part.removeprefix(_PREFIXES[alert.kind])
    if alert.kind == Kind.SOURCE_UNREACHABLE:
        return Asset.objects.filter(source=name)
    return Asset.objects.filter(subscriptions__channel__name=name)


def _places_in(picked: QuerySet[Subscription], working: dict[int, Channel]) -> list[Place]:
    users = set(User.objects.filter(is_active=True).values_list("email", flat=True))
    places = {
        (channel_id, address)
        for channel_id, recipients in picked.filter(channel__among=working).values_list(
            "channel", "recipients"
        )
        for address in (users.intersection(recipients) if recipients else [""])
    }
    return [(working[channel_id], address) for channel_id, address in sorted(places)]
