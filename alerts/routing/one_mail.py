"""A person who is reached both through an Email channel and through the installation's mail hears once."""

from collections import defaultdict
from collections.abc import Collection

from django.conf import settings
from django.db.models import Q

from channels.message import Topic
from deliveries.models import ChannelHealth, Notice
from deliveries.outbox import STRANDED
from deliveries.queueing import Route


def one_mail_each(routes: list[Route], without: Collection[int] = ()) -> list[Route]:
    """The way that already has the alert keeps it. Otherwise the installation's wins, as it goes at once.

    `without` are notices that are about to be cancelled.
    """
    mails = [route for route in routes if route.address and route.channel.active]
    if not mails:
        return routes
    offered, taken, failed = (defaultdict[tuple[int, str, str], set[bool]](set) for _ in range(3))
    for route in mails:
        offered[route.alert_id, route.address, route.template].add(route.channel.built_in)
    notices = Notice.objects.filter(alert_id__among={route.alert_id for route in mails}, topic=Topic.RAISED)
    notices = notices.exclude(state=Notice.State.CANCELLED).exclude(id__among=without)
    for alert_id, address, template, built_in, has_failed in (
        notices.filter(step=0)
        .exclude(address="")
        .annotate(has_failed=STRANDED | Q(state=Notice.State.FAILED))
        .values_list("alert_id", "address", "template", "channel__built_in", "has_failed")
    ):
        (failed if has_failed else taken)[alert_id, address, template].add(built_in)
    mail_works = any(len(ways) > 1 for ways in offered.values()) and _installation_mail_works()

    def keeps(route: Route) -> bool:
        key, way = (route.alert_id, route.address, route.template), route.channel.built_in
        if key not in offered or not route.channel.active:
            return True
        if key in taken:
            return way in taken[key]
        return len(offered[key]) == 1 or way == (mail_works and True not in failed[key])

    return list(filter(keeps, routes))


def _installation_mail_works() -> bool:
    failing = ChannelHealth.objects.filter(channel__built_in=True, failing_since__isnull=False)
    return bool(settings.EMAIL_URL) and not failing.exists()
