"""Turning stored facts into alerts."""

from collections import defaultdict
from collections.abc import Callable, Collection
from datetime import datetime

from django.utils import timezone

from alerts.events.judge import judge_events
from alerts.inbox.raising import alerts_lock
from alerts.intake.models import Backlog
from alerts.services.judge import judge_conditions
from alerts.smart.judge import judge_batches
from alerts.workflows.judge import judge_runs

JUDGES: dict[str, Callable[[Collection[int], datetime], None]] = {
    "run": judge_runs,
    "event": judge_events,
    "condition": judge_conditions,
    "batch": judge_batches,
}
FACTS_AT_ONCE = 20_000
REPORTS_AT_ONCE = 2_000


def judge_backlog() -> None:
    """Judge everything reported so far. What arrives meanwhile is left, so that this always ends."""
    reports = list(Backlog.objects.order_by("id").values_list("id", "size"))
    batch: list[int] = []
    facts = 0
    for position, (pk, size) in enumerate(reports, start=1):
        batch.append(pk)
        facts += size
        if facts >= FACTS_AT_ONCE or len(batch) >= REPORTS_AT_ONCE or position == len(reports):
            _judge(batch)
            batch, facts = [], 0


def _judge(report_ids: list[int]) -> None:
    with alerts_lock():
        reports = Backlog.objects.filter(id__among=report_ids)  # less those that another worker has judged
        by_kind = defaultdict(set)
        for kind, ids in reports.values_list("kind", "ids"):
            by_kind[kind].update(ids)
        now = timezone.now()
        for kind, ids in by_kind.items():
            JUDGES[kind](ids, now)
        if by_kind:
            reports.delete()
