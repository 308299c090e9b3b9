"""Fallback channels hear of failed and missed runs that have no working destination."""

from collections.abc import Collection, Iterator, Sequence

from django.utils import timezone

from alerts.accounts.models import User
from alerts.accounts.roles import Role
from alerts.incidents.alerts.models import AlertRow, Kind
from alerts.routing.channel_state import working_channels
from channels.message import Severity, Topic
from channels.models import Channel
from deliveries.models import Notice
from deliveries.queueing import Route

Place = tuple[Channel, str]
FALLBACK_KINDS = frozenset({Kind.RUN_FAILED, Kind.RUN_MISSED})


def fallback_routes(alerts: Sequence[AlertRow], routes: Sequence[Route]) -> Iterator[Route]:
    runs = [alert for alert in alerts if alert.kind in FALLBACK_KINDS]
    if runs and (places := fallback_places()):
        reached = _reached({alert.id for alert in runs}, routes, {channel.pk for channel, _ in places})
        for alert in runs:
            if alert.id not in reached:
                yield from routes_to(places, alert, "The fallback, as the alert has no working destination")


def fallback_places() -> list[Place]:
    channels = Channel.objects.filter(fallback=True, active=True).select_related("health")
    return [
        (channel, address)
        for channel in channels
        for address in (administrators() if channel.provider.needs_address else [""])
    ]


def administrators() -> list[str]:
    return list(User.objects.filter(role=Role.ADMIN, is_active=True).values_list("email", flat=True))


def routes_to(places: Collection[Place], alert: AlertRow, reason: str) -> list[Route]:
    critical = alert.severity == Severity.CRITICAL
    return [Route(alert.id, alert.asset_id, critical, *place, reason) for place in places]


def refusals(alert_ids: Collection[int]) -> set[tuple[int, int, str]]:
    """The alerts, channels and addresses that were tried in vain, though the channel may work."""
    failed = Notice.objects.filter(
        alert_id__among=alert_ids, topic=Topic.RAISED, state=Notice.State.FAILED, envelope__isnull=False
    )
    return set(failed.values_list("alert_id", "channel", "address"))


def _reached(alert_ids: set[int], routes: Sequence[Route], fallback_ids: set[int]) -> set[int]:
    """The alerts that someone has heard of, or will."""
    working, refused = working_channels(timezone.now()), refusals(alert_ids)
    users = set(User.objects.filter(is_active=True).values_list("email", flat=True))

    def is_read(address: str, rule_id: int | None) -> bool:
        # A rule may name any address. A workflow's recipients are users, and may have left.
        return not address or rule_id is not None or address in users

    will_hear = {
        route.alert_id
        for route in routes
        if route.channel.pk in working
        and (route.alert_id, route.channel.pk, route.address) not in refused
        and is_read(route.address, route.rule_id)
    }
    # Not by a fallback, or the first of them to deliver would take the alert from the others.
    sent = Notice.objects.filter(
        alert_id__among=alert_ids - will_hear, topic=Topic.RAISED, state=Notice.State.SENT, step=0
    ).exclude(channel__among=fallback_ids)
    rows = sent.values_list("alert_id", "address", "rule_id")
    return will_hear | {alert_id for alert_id, address, rule_id in rows if is_read(address, rule_id)}
