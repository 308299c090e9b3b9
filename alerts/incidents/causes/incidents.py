"""Causes as messages and the API ask about them."""

from collections.abc import Collection, Mapping
from functools import cache

from alerts.facts.workflows.models import failure_key
from alerts.incidents.alerts.models import BUILD_KINDS, Alert, Kind, State
from alerts.incidents.causes.models import Link
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.causes.symptoms import Reason
from channels.masking import mask
from channels.message import CauseInfo, Item
from deliveries.db.sql import select


def name_causes(items: Mapping[int, Item]) -> None:
    regroup()
    links = select(Link, ["alert", "cause", "reason"], "alert", items)
    names = ("id", "asset__name", "title", "summary", "kind", "run")
    alerts = Alert.objects.values_list(*names, named=True)
    roots = {root.id: root for root in alerts.filter(id__among={cause for _, cause, _ in links})}
    keys = {failure_key(root.run) for root in roots.values() if root.kind in BUILD_KINDS}
    runs = {run.run: run for run in alerts.filter(key__among=keys)} if keys else {}
    masked = cache(mask)
    for pk, cause_id, reason in links:
        if not (root := roots.get(cause_id)):
            continue
        item = items[pk]
        if root.kind in BUILD_KINDS and item.kind == Kind.RUN_FAILED and item.run_key != root.run:
            root = runs.get(root.run, root)  # who hears of runs may know nothing of tables
        run_key = root.run if root.kind in BUILD_KINDS else None
        same_error = reason == Reason.SAME_ERROR
        item.caused_by = root.id
        item.cause = CauseInfo(root.asset__name, root.title, masked(root.summary), same_error, run_key)


def open_followers(cause_ids: Collection[int]) -> list[int]:
    regroup()
    links = Link.objects.filter(cause__among=cause_ids, alert__state=State.OPEN)
    return list(links.values_list("alert", flat=True))
