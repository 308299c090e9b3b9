"""Causes as messages and the API ask about them."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from alerts.common.row_values import without_values
from alerts.facts.workflows.models import failure_key
from alerts.incidents.alerts.models import BUILD_KINDS, Alert, State
from alerts.incidents.causes.models import Link
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.causes.symptoms import Reason
from channels.masking import mask
from channels.message import CauseInfo, Item
from deliveries.db.sql import select


def name_causes(items: Mapping[int, Item]) -> None:
    """By the links as they are stored. Reading the items' incidents has brought those up to date."""
    if not (links := select(Link, ["alert", "cause", "reason"], "alert", items)):
        return
    names = ("id", "asset__name", "title", "summary", "kind", "run", "run__selective")
    alerts = Alert.objects.values_list(*names, named=True)
    roots = {root.id: root for root in alerts.filter(id__among={cause for _, cause, _ in links})}
    keys = {failure_key(root.run) for root in roots.values() if root.kind in BUILD_KINDS}
    runs = {run.run: run for run in alerts.filter(key__among=keys)} if keys else {}

    @cache
    def told(cause_id: int, same_error: bool) -> CauseInfo:
        root = roots[cause_id]
        cause = CauseInfo(root.asset__name, root.title, _error_of(root), same_error)
        if root.kind not in BUILD_KINDS or not (run := runs.get(root.run)):
            return cause
        of_run = CauseInfo(run.asset__name, run.title, _error_of(run), same_error)
        return cause._replace(of_run=(run.id, of_run))

    for pk, cause_id, reason in links:
        if cause_id in roots:
            items[pk].caused_by, items[pk].cause = cause_id, told(cause_id, reason == Reason.SAME_ERROR)


def _error_of(alert: Any) -> str:
    if alert.run__selective is None:
        return mask(alert.summary)
    return without_values(
        mask(alert.summary.partition("\n")[0])
    )  # a table's next line lists what was skipped


def open_followers(cause_ids: Collection[int]) -> list[int]:
    regroup()
    links = Link.objects.filter(cause__among=cause_ids, alert__state=State.OPEN)
    return list(links.values_list("alert", flat=True))
