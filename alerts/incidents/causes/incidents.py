"""Causes as messages and the API ask about them."""

from collections.abc import Collection, Mapping

from alerts.incidents.alerts.models import BUILD_KINDS, Alert, State
from alerts.incidents.causes.models import Link
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.causes.symptoms import Reason
from channels.masking import mask
from channels.message import CauseInfo, Item
from deliveries.db.sql import select


def name_causes(items: Mapping[int, Item]) -> None:
    regroup()
    links = select(Link, ["alert", "cause", "reason"], "alert", items)
    roots = Alert.objects.filter(id__among={cause for _, cause, _ in links})
    causes = {
        (pk, same_error): CauseInfo(
            name, title, mask(summary), same_error, run if kind in BUILD_KINDS else None
        )
        for pk, name, title, summary, kind, run in roots.values_list(
            "id", "asset__name", "title", "summary", "kind", "run"
        )
        for same_error in (False, True)
    }
    for pk, cause_id, reason in links:
        if cause := causes.get((cause_id, reason == Reason.SAME_ERROR)):
            items[pk].caused_by, items[pk].cause = cause_id, cause


def open_followers(cause_ids: Collection[int]) -> list[int]:
    regroup()
    links = Link.objects.filter(cause__among=cause_ids, alert__state=State.OPEN)
    return list(links.values_list("alert", flat=True))
