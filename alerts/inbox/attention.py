"""The order of the Alerts page: open alerts by severity, then acknowledged, then resolved ones."""

import re
from collections.abc import Collection

from django.db.models import Count, Q, QuerySet

from alerts.inbox.models import Alert
from alerts.pages.paging import KeysetPage
from channels.message import Severity

PAGE_SIZE = 50

# Each band is read from an index, newest first. One query that sorted by rank would read every alert.
_BANDS = [
    *((Alert.State.OPEN, Q(severity=severity)) for severity in reversed(Severity)),
    (Alert.State.ACKNOWLEDGED, Q()),
    (Alert.State.RESOLVED, Q()),
]


def page_by_attention(
    alerts: QuerySet[Alert], state: str, cursor: str, urgent: Collection[int] = ()
) -> KeysetPage:
    """A cursor is the last row's band and id. A damaged one gives the first page.

    `urgent` alerts are listed among the critical ones.
    """
    position = re.fullmatch(r"([0-9])-([0-9]{1,18})", cursor)
    first_band, last_id = (int(position[1]), int(position[2])) if position else (0, None)
    found: list[tuple[int, int]] = []
    for band, (band_state, condition) in enumerate(_BANDS):
        if band >= first_band and state in ("", band_state):
            if urgent and band_state == Alert.State.OPEN:
                condition = condition & ~Q(id__among=urgent) if band else condition | Q(id__among=urgent)
            rows = alerts.filter(condition, state=band_state).order_by("-id")
            if band == first_band and last_id is not None:
                rows = rows.filter(id__lt=last_id)
            found += [(band, pk) for pk in rows.values_list("id", flat=True)[: PAGE_SIZE + 1]]
    shown = Alert.objects.filter(id__among=[pk for _, pk in found[:PAGE_SIZE]])
    by_id = {alert.pk: alert for alert in shown.select_related("asset").defer("details")}
    # An alert acknowledged between two of the queries is found twice.
    ids = dict.fromkeys(pk for _, pk in found[:PAGE_SIZE] if pk in by_id)
    following = "{}-{}".format(*found[PAGE_SIZE - 1]) if len(found) > PAGE_SIZE else None
    return KeysetPage([by_id[pk] for pk in ids], following)


def unresolved_counts(alerts: QuerySet[Alert]) -> dict[str, int]:
    states = [Alert.State.OPEN, Alert.State.ACKNOWLEDGED]
    counted = alerts.filter(state__in=states).values_list("state").annotate(Count("id"))
    return dict.fromkeys(states, 0) | dict(counted)
