"""Routing carries out the verdicts of noise control that alerts were raised with."""

from collections.abc import Sequence

from django.db.models import Min
from django.utils import timezone

from alerts.incidents.alerts.models import Alert, AlertRow, Kind, unchecked
from deliveries.models import Notice
from deliveries.queueing import Route


def without_noise(routes: list[Route], alerts: Sequence[AlertRow]) -> list[Route]:
    withheld = {alert.id: alert.withheld_until for alert in alerts if alert.withheld_for}
    if not withheld:
        return routes
    now = timezone.now()
    first_unchecked = dict(
        Alert.objects.filter(unchecked(), kind=Kind.RUN_FAILED, withheld_for="")
        .filter(asset__among={alert.asset_id for alert in alerts if alert.withheld_until})
        .values_list("asset")
        .annotate(Min("raised_at"))
    )
    behind = Alert.objects.filter(id__among=withheld, asset__among=first_unchecked)
    # A summary must not overtake the failure that it repeats, so these go with that one.
    with_check = {
        pk
        for pk, asset_id, at in behind.values_list("id", "asset", "raised_at")
        if first_unchecked[asset_id] <= at
    }
    for route in routes:
        if route.waits_for_check and route.alert_id in with_check:
            continue
        if (until := withheld.get(route.alert_id)) and until > now:
            route.due_at, route.batch, route.occasion = until, "repeats", Notice.Occasion.REPEATS
    never_sent = {pk for pk, until in withheld.items() if until is None}
    return [route for route in routes if route.alert_id not in never_sent]
