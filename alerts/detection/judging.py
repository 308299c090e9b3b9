"""Turning stored facts into alerts."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import datetime, timedelta

from django.utils import timezone

from alerts.detection.events.judge import judge_events, record_causes
from alerts.detection.retirement import reviving
from alerts.detection.services import judge_conditions
from alerts.detection.smart.judge import judge_batches
from alerts.detection.tables.judge import judge_tables
from alerts.detection.workflows.judge import judge_runs
from alerts.facts.backlog.models import Backlog
from alerts.facts.forgotten.repeats import without_forgotten
from deliveries import log
from deliveries.codes import ReasonCode
from deliveries.db.isolating import halves, isolating
from deliveries.db.locks import alerts_lock
from deliveries.models import LogEntry

logger = logging.getLogger(__name__)


def _judge_events(event_ids: Collection[int], now: datetime) -> None:
    judge_tables(event_ids, now)  # first, since a short load explains the tests that fail after it
    judge_events(event_ids, now)


JUDGES: dict[str, Callable[[Collection[int], datetime], None]] = {
    "run": judge_runs,
    "event": _judge_events,
    "condition": judge_conditions,
    "batch": judge_batches,
}
FACTS_AT_ONCE = 10_000  # but a report is never split, so that its alerts share their messages
REPORTS_AT_ONCE = 2_000
RETRY_DELAY = timedelta(minutes=10)
RETRIES_AT_ONCE = 100


def judge_backlog() -> int:
    """Judge the facts reported so far, and count them. What arrives meanwhile is left, so that this ends."""
    now = timezone.now()
    waiting = list(Backlog.objects.order_by("id").values_list("id", "size", "retry_at"))
    reports = [(pk, size) for pk, size, retry_at in waiting if retry_at is None]
    batch: list[int] = []
    facts = 0
    for position, (pk, size) in enumerate(reports, start=1):
        batch.append(pk)
        facts += size
        if facts >= FACTS_AT_ONCE or len(batch) >= REPORTS_AT_ONCE or position == len(reports):
            _judge_what_can_be(batch)
            batch, facts = [], 0
    for pk in [pk for pk, _, retry_at in waiting if retry_at and retry_at <= now][:RETRIES_AT_ONCE]:
        _judge_what_can_be([pk])
    return sum(size for _, size in reports)


def _judge_what_can_be(report_ids: Sequence[int]) -> None:
    """A report that breaks a judge is split until the fact to blame is alone."""
    isolating(_judge, report_ids, lambda pk, error: _judge_what_can_be(_split_or_set_aside(pk, error)))


def _split_or_set_aside(report_id: int, error: Exception) -> list[int]:
    """Returns the reports that take its place."""
    with alerts_lock():
        report, now = Backlog.objects.filter(pk=report_id).first(), timezone.now()
        if report is None:
            return []
        if len(report.ids) > 1:
            report.delete()
            return [
                Backlog.objects.create(kind=report.kind, ids=h, size=len(h)).pk for h in halves(report.ids)
            ]
        logger.error("Cannot judge the %s %s", report.kind, report.ids, exc_info=error)
        if report.retry_at is None:
            reason = (
                f"Tocsin broke while judging a reported {report.kind} ({type(error).__name__}). "
                "It is kept and will be tried again; see the worker's output"
            )
            log.write([log.Line(LogEntry.Status.RETRYING, ReasonCode.JUDGING_BROKE, reason, [])], now)
        report.retry_at = now + RETRY_DELAY
        report.save()
        return []


def _judge(report_ids: Sequence[int]) -> None:
    with alerts_lock():
        reports = Backlog.objects.filter(id__among=report_ids)  # less those that another worker has judged
        by_kind = defaultdict(set)
        for kind, ids in reports.values_list("kind", "ids"):
            by_kind[kind].update(ids)
        now = timezone.now()
        for kind, ids in by_kind.items():
            facts = without_forgotten(kind, ids)
            with reviving(kind, facts, now):
                JUDGES[kind](facts, now)
        if by_kind:
            record_causes(by_kind.get("event", ()), now)
            reports.delete()
