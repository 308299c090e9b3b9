"""Storing conditions, which are reported again and again while they last."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.utils import timezone

from alerts.facts.backlog.queueing import await_judgement
from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.facts.catalog.reporter import NO_TOKEN, Reporter
from alerts.facts.services.models import Condition
from deliveries.db.locks import conditions_lock
from deliveries.db.sql import insert_rows, matching, update_rows

# "Firing" so soon after "resolved" is a late copy from another member of a cluster. Any later it is
# true: a monitoring system that was cut off resumes its alerts with their first start times.
LATE_COPY = timedelta(minutes=2)
_IDENTITY = ("asset", "fingerprint", "started_at")


class ConditionReport(NamedTuple):
    fingerprint: str
    started_at: datetime
    ended_at: datetime | None
    severity: str
    title: str
    summary: str
    details: dict[str, Any]


def store_conditions(
    service: AssetKey, reports: Sequence[ConditionReport], reporter: Reporter = NO_TOKEN
) -> None:
    if not reports:
        return
    asset_id, token = asset_ids([service])[service], reporter.token or None
    with conditions_lock():
        now = timezone.now()
        reported = {(asset_id, report.fingerprint, report.started_at): report for report in reports}
        stored = Condition.objects.filter(id__in=matching(Condition, _IDENTITY, list(reported)))
        updates = []
        fields = ("id", "episode", "ended_at", "changed_at", *_IDENTITY)
        for known in stored.select_for_update().values_list(*fields, named=True):
            report = reported.pop((known.asset, known.fingerprint, known.started_at))
            resumed = bool(known.ended_at and not report.ended_at and now - known.changed_at > LATE_COPY)
            if resumed or (report.ended_at and not known.ended_at):
                updates.append((known.id, known.episode + resumed, now, token, *report))
        update_rows(Condition, ["id", "episode", "changed_at", "token", *ConditionReport._fields], updates)
        created = insert_rows(
            Condition,
            ConditionReport._fields,
            [tuple(report) for report in reported.values()],
            shared={"asset": asset_id, "changed_at": now, "token": token},
            returning=["id"],
        )
        await_judgement("condition", [pk for pk, *_ in (*created, *updates)])
