"""Storing conditions, which are reported again and again while they last."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Q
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
        reported = {
            (asset_id, report.fingerprint, report.started_at): report
            for report in _with_known_starts(asset_id, reports)
        }
        stored = Condition.objects.filter(id__in=matching(Condition, _IDENTITY, list(reported)))
        resumptions, ends = [], []
        fields = ("id", "episode", "ended_at", "changed_at", *_IDENTITY)
        for known in stored.select_for_update().values_list(*fields, named=True):
            report = reported.pop((known.asset, known.fingerprint, known.started_at))
            is_just_changed = abs(now - known.changed_at) <= LATE_COPY  # the clock may have gone back
            if known.ended_at and not report.ended_at and not is_just_changed:
                resumptions.append((known.id, known.episode + 1, now, token, *report))
            elif report.ended_at and not known.ended_at:
                # The stored text stays, since the end's text has the healthy values.
                ends.append((known.id, now, token, report.ended_at))
        update_rows(
            Condition, ["id", "episode", "changed_at", "token", *ConditionReport._fields], resumptions
        )
        update_rows(Condition, ["id", "changed_at", "token", "ended_at"], ends)
        created = insert_rows(
            Condition,
            ConditionReport._fields,
            [tuple(report) for report in reported.values()],
            shared={"asset": asset_id, "changed_at": now, "token": token},
            returning=["id"],
        )
        await_judgement("condition", [pk for pk, *_ in (*created, *resumptions, *ends)])


def _with_known_starts(asset_id: int, reports: Sequence[ConditionReport]) -> Iterator[ConditionReport]:
    """Grafana may give an end another start than it fired with. It ends the condition that it overlaps."""
    spans: dict[str, dict[datetime, datetime | None]] = defaultdict(dict)
    if ends := [report for report in reports if report.ended_at]:
        stored = Condition.objects.filter(
            Q(ended_at=None) | Q(ended_at__gte=min(report.started_at for report in ends)),
            asset=asset_id,
            fingerprint__among={report.fingerprint for report in ends},
        )
        for fingerprint, start, end in stored.values_list("fingerprint", "started_at", "ended_at"):
            spans[fingerprint][start] = end
    for report in reports:
        known = spans[report.fingerprint]
        if report.ended_at and report.started_at not in known:
            overlapping = (
                start
                for start, end in known.items()
                if start < report.ended_at and (end is None or end >= report.started_at)
            )
            yield report._replace(started_at=max(overlapping, default=report.started_at))
        else:
            yield report
