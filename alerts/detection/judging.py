"""Turning stored facts into alerts."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from alerts.detection.events.judge import judge_events, record_causes
from alerts.detection.fact_kinds import FACT_KINDS
from alerts.detection.overtaking import Overtaking
from alerts.detection.retirement import reviving
from alerts.detection.services import judge_conditions
from alerts.detection.smart.judge import judge_batches
from alerts.detection.tables.judge import judge_tables
from alerts.detection.workflows.judge import judge_runs
from alerts.facts.backlog.models import Backlog
from alerts.facts.forgotten.repeats import without_forgotten
from deliveries import log
from deliveries.codes import ReasonCode
from deliveries.db.compiled import compiled
from deliveries.db.isolating import halves, isolating
from deliveries.db.locks import alerts_lock
from deliveries.db.portions import FACT, Portions, spend
from deliveries.db.sql import update_rows
from deliveries.gathering import LONGEST_GATHERING, gathering, let_go
from deliveries.models import LogEntry, Notice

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
FACTS_TOGETHER = 10_000  # their alerts share their messages, as do all of one report
REPORTS_TOGETHER = 2_000
FIRST_PORTION = 5_000  # facts
RETRY_DELAY = timedelta(minutes=10)
RETRIES_AT_ONCE = 100

_one_thread = threading.Lock()  # more would only lengthen the queue for the database's lock


class _Waiting(NamedTuple):
    id: int
    size: int
    retry_at: datetime | None
    gathered_until: datetime | None


def new_portions() -> Portions:
    return Portions(FIRST_PORTION, 2 * FACTS_TOGETHER)


def judge_backlog(portions: Portions | None = None) -> int:
    """Judge the facts reported so far, and count them. What arrives meanwhile is left, so that this ends.

    Only small reports on other assets go between the portions of a long backlog.
    """
    with _one_thread:
        now, judge = timezone.now(), _Judge(portions or new_portions())
        waiting = list(map(_Waiting._make, _backlog()))
        reports = [one for one in waiting if one.retry_at is None]
        # New reports never join a gathering that has begun: its worker may be letting it go already.
        gatherings = groupby(reports, attrgetter("gathered_until"))
        batches = (batch for _, same in gatherings for batch in _batches(same, FACTS_TOGETHER))
        for position, batch in enumerate(batches):
            if position:
                judge.what_may_overtake()
            judge.together(batch)
        for one in [one for one in waiting if one.retry_at and one.retry_at <= now][:RETRIES_AT_ONCE]:
            _judge_what_can_be([one.id])
    return sum(one.size for one in reports)


@compiled
def _backlog() -> QuerySet[Any, Any]:
    return Backlog.objects.order_by("id").values_list(*_Waiting._fields)


def _batches(reports: Iterable[_Waiting], enough: int) -> Iterator[list[_Waiting]]:
    batch, facts = [], 0
    for one in reports:
        batch.append(one)
        facts += one.size
        if facts >= enough or len(batch) >= REPORTS_TOGETHER:
            yield batch
            batch, facts = [], 0
    if batch:
        yield batch


class _Judge:
    def __init__(self, portions: Portions) -> None:
        self._portions, self._overtaking = portions, Overtaking()

    def what_may_overtake(self) -> None:
        if report_ids := self._overtaking.reports():
            _judge_what_can_be(report_ids)

    def together(self, batch: Sequence[_Waiting]) -> None:
        """In one transaction if that will do, and otherwise in portions whose notices wait for the last."""
        is_begun = any(one.gathered_until for one in batch)
        if not is_begun and sum(one.size for one in batch) <= self._portions.size and self._portion(batch):
            return
        self.what_may_overtake()
        reports = Backlog.objects.filter(id__among=[one.id for one in batch], retry_at=None)
        with alerts_lock():
            reports.filter(gathered_until=None).update(gathered_until=timezone.now() + LONGEST_GATHERING)
        while left := list(reports.filter(size__gt=0).order_by("id").values_list(*_Waiting._fields)):
            self._portion(next(_batches(map(_Waiting._make, left), self._portions.size)))
            self.what_may_overtake()
        _finish_gatherings()

    def _portion(self, reports: Sequence[_Waiting]) -> bool:
        most = min(self._portions.size, sum(one.size for one in reports))
        return self._portions.attempt(partial(_judge_what_can_be, [one.id for one in reports], most), most)


def _finish_gatherings() -> None:
    """The rows stay until their notices are let go, so another worker can take over at any point."""
    gathered = Backlog.objects.exclude(gathered_until=None)
    times = gathered.values_list("gathered_until", flat=True)
    for until in set(times.filter(size=0)) - set(times.filter(size__gt=0)):
        let_go(Notice.objects.filter(due_at=until), timezone.now())
        with alerts_lock():
            gathered.filter(gathered_until=until, size=0).delete()


def _judge_what_can_be(report_ids: Sequence[int], most: int = FACTS_TOGETHER) -> None:
    """A report that breaks a judge is split until the fact to blame is alone."""
    isolating(
        partial(_judge, most=most),
        report_ids,
        lambda pk, error: _judge_what_can_be(_split_or_set_aside(pk, error)),
    )


def _split_or_set_aside(report_id: int, error: Exception) -> list[int]:
    """Returns the reports that take its place."""
    with alerts_lock():
        report, now = Backlog.objects.filter(pk=report_id, size__gt=0).first(), timezone.now()
        if report is None:  # another worker has dealt with it
            return []
        if report.gathered_until:  # it stays for its notices' sake, and a copy takes what is left
            Backlog.objects.filter(pk=report.pk).update(size=0)
            report = Backlog.objects.create(kind=report.kind, ids=report.unjudged, size=report.size)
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


def _judge(report_ids: Sequence[int], most: int) -> None:
    with alerts_lock():
        reports = _unjudged(report_ids)
        by_kind = defaultdict[str, set[int]](set)
        for report in reports:
            facts = _take(report, most) if report.gathered_until else report.ids
            by_kind[report.kind].update(facts)
            most = max(0, most - len(facts))
        spend(FACT * sum(map(len, by_kind.values())))
        until = next((report.gathered_until for report in reports if report.gathered_until), None)
        now = _moment_of(until)
        with gathering(until):
            for kind, ids in by_kind.items():
                if ids:
                    new = without_forgotten(kind, ids)
                    with reviving(kind, new, now):
                        JUDGES[kind](new, now)
            if reports:
                record_causes(by_kind.get("event", ()), now)
        update_rows(Backlog, ["id", "size"], [(one.pk, one.size) for one in reports if one.gathered_until])
        if done := [one.pk for one in reports if not one.gathered_until]:
            Backlog.objects.filter(id__among=done).delete()


@compiled
def _unjudged(report_ids: Collection[int]) -> QuerySet[Backlog]:
    """These reports, without those that another worker has judged meanwhile."""
    return Backlog.objects.filter(id__among=report_ids, size__gt=0).order_by("id")


def _take(report: Backlog, most: int) -> list[int]:
    """Its next facts. One that has to be divided is first put in the order in which they happened."""
    if 0 < most < report.size == len(report.ids):
        kind = FACT_KINDS[report.kind]
        facts = kind.model.objects.filter(id__among=report.ids)
        report.ids = [pk for _, pk in sorted(facts.values_list(kind.happened, "id"))]
        report.size = len(report.ids)
        report.save()
    taken = report.unjudged[:most]
    report.size -= len(taken)
    return taken


def _moment_of(gathered_until: datetime | None) -> datetime:
    """What is judged together is raised at one moment, which windows and backtests go by."""
    now = timezone.now()
    if gathered_until and (began := gathered_until - LONGEST_GATHERING) <= now < gathered_until:
        return began
    return now
