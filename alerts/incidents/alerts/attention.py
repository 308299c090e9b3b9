"""The order of the Alerts page: open alerts by severity, then acknowledged, then resolved ones."""

import re
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest

from alerts.incidents.alerts.models import Alert, State
from channels.message import Severity
from deliveries.db.search_range import end_of_search

PAGE_SIZE = 50

# Each band is read from an index, newest first. One query that sorted by rank would read every alert.
_BANDS = [
    *((State.OPEN, Q(state=State.OPEN, severity=severity)) for severity in reversed(Severity)),
    (State.ACKNOWLEDGED, Q(state=State.ACKNOWLEDGED)),
    # Nearly every alert is resolved, yet SQLite would prefer the state's index to a filter's.
    (State.RESOLVED, Q(resolved_at__isnull=False)),
]
_RESOLVED = len(_BANDS) - 1


class AlertPage(NamedTuple):
    rows: list[Alert]
    next: str | None
    searched_to: datetime | None = None  # if a search stopped before it had filled the page


def page_by_attention(
    request: HttpRequest, alerts: QuerySet[Alert], state: str, urgent: Collection[int], *, searching: bool
) -> AlertPage:
    """The cursor is the last row's band and id. A damaged one gives the first page.

    `urgent` open alerts are listed among the critical ones. A search reads a range of the resolved ones.
    """
    position = re.fullmatch(r"([0-9])-([0-9]{1,18})", request.GET.get("cursor", ""))
    first_band, last_id = (int(position[1]), int(position[2])) if position else (0, None)
    found: list[tuple[int, int]] = []
    end = None
    for band, (band_state, condition) in enumerate(_BANDS):
        if band < first_band or state not in ("", band_state):
            continue
        if urgent and band_state == State.OPEN:
            raised = Q(id__among=urgent)
            condition = condition & ~raised if band else Q(state=band_state) & (condition | raised)
        ahead = Q(id__lt=last_id) if band == first_band and last_id is not None else Q()
        if (
            searching
            and band == _RESOLVED
            and (end := end_of_search(request, Alert.objects.filter(ahead), "id"))
        ):
            ahead &= Q(id__gte=end)
        rows = alerts.filter(condition, ahead).order_by("-id")
        found += [(band, pk) for pk in rows.values_list("id", flat=True)[: PAGE_SIZE + 1]]
    shown = _fetched([pk for _, pk in found[:PAGE_SIZE]])
    if len(found) > PAGE_SIZE:
        return AlertPage(shown, "{}-{}".format(*found[PAGE_SIZE - 1]))
    if end is None:
        return AlertPage(shown, None)
    reached = Alert.objects.filter(id__gte=end).order_by("id").values_list("raised_at", flat=True).first()
    return AlertPage(shown, f"{_RESOLVED}-{end}", reached)


def _fetched(ids: list[int]) -> list[Alert]:
    alerts = Alert.objects.filter(id__among=ids).select_related("asset").defer("details")
    by_id = {alert.pk: alert for alert in alerts}
    # An alert acknowledged between two of the queries is found twice.
    return [by_id[pk] for pk in dict.fromkeys(ids) if pk in by_id]


def unresolved_counts(alerts: QuerySet[Alert]) -> dict[str, int]:
    states = [State.OPEN, State.ACKNOWLEDGED]
    counted = alerts.filter(state__in=states).values_list("state").annotate(Count("id"))
    return dict.fromkeys(states, 0) | dict(counted)
