"""Incidents as messages, pages and the API ask about them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from django.db.models import Count, Exists, F, OuterRef, QuerySet, Window
from django.db.models.functions import RowNumber

from alerts.incidents.alerts.models import Alert, State
from alerts.incidents.causes.models import Link
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.causes.symptoms import Reason
from channels.masking import mask
from channels.message import CauseInfo, Item, Severity
from deliveries.db.sql import select

FOLLOWERS_LISTED = 50


def name_causes(items: Mapping[int, Item]) -> None:
    regroup()
    links = select(Link, ["alert", "cause", "reason"], "alert", items)
    roots = Alert.objects.filter(id__among={cause for _, cause, _ in links})
    causes = {
        (pk, same_error): CauseInfo(name, title, mask(summary), same_error)
        for pk, name, title, summary in roots.values_list("id", "asset__name", "title", "summary")
        for same_error in (False, True)
    }
    for pk, cause_id, reason in links:
        if cause := causes.get((cause_id, reason == Reason.SAME_ERROR)):
            items[pk].caused_by, items[pk].cause = cause_id, cause


def open_followers(cause_ids: Collection[int]) -> list[int]:
    regroup()
    links = Link.objects.filter(cause__among=cause_ids, alert__state=State.OPEN)
    return list(links.values_list("alert", flat=True))


def without_folded(alerts: QuerySet[Alert]) -> QuerySet[Alert]:
    """A follower goes under its cause only in the same state, so that nothing open is out of sight."""
    return alerts.filter(~Exists(Link.objects.filter(alert=OuterRef("pk"), cause__state=OuterRef("state"))))


def causes_of_critical_alerts() -> list[int]:
    """Those that are milder themselves, and must be listed as high as their followers would be."""
    links = Link.objects.filter(
        cause__in=Alert.objects.filter(state=State.OPEN).exclude(severity=Severity.CRITICAL),
        alert__state=State.OPEN,
        alert__severity=Severity.CRITICAL,
    )
    return list(links.values_list("cause", flat=True).distinct())


class IncidentRow(NamedTuple):
    alert: Alert
    cause: Alert | None = None  # if that is listed elsewhere
    followers: Sequence["IncidentRow"] = ()
    follower_count: int = 0

    @property
    def state(self) -> str:
        return self.alert.state


def rows_of(alerts: Sequence[Alert], *, fold: bool) -> list[IncidentRow]:
    ids = [alert.pk for alert in alerts]
    links = Link.objects.filter(alert__among=ids).select_related("cause").defer("cause__details")
    causes = {link.alert_id: link.cause for link in links}
    folded = Link.objects.filter(cause__among=ids if fold else [], alert__state=F("cause__state"))
    counts = dict(folded.values_list("cause").annotate(Count("alert")))
    place = Window(RowNumber(), partition_by="cause", order_by=["alert__occurred_at", "alert"])
    first = dict(
        folded.annotate(place=place).filter(place__lte=FOLLOWERS_LISTED).values_list("alert", "cause")
    )
    followers = defaultdict(list)
    listed = Alert.objects.filter(id__among=first).select_related("asset").defer("details")
    for follower in listed.order_by("occurred_at", "id"):
        followers[first[follower.pk]].append(IncidentRow(follower))
    return [IncidentRow(a, causes.get(a.pk), followers[a.pk], counts.get(a.pk, 0)) for a in alerts]
