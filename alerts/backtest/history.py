"""Everything of the last 30 days that was an alert, or that a rule could make one."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

from django.db.models import Case, When
from django.db.models.fields.json import KT

from alerts.events.models import CheckStatus, Event
from alerts.inbox.models import ALERT_WINDOW, INFORMATIONAL_KINDS, Alert, Kind
from alerts.rules import event_findings, happenings, run_findings
from alerts.rules.happenings import Happening
from alerts.workflows import judge
from alerts.workflows.facts import was_under_way
from alerts.workflows.models import ALERTING, UNDER_WAY, Run, RunStatus, failure_key
from channels.message import Severity

PERIOD = timedelta(days=30)
MAX_FACTS = 3_000_000
_JUDGED_TOGETHER = timedelta(milliseconds=50)
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
# Alerts of the other kinds do not depend on routing, and are replayed as they were raised.
_FROM_FACTS = {Kind.RUN_FAILED, Kind.RUN_STATUS, *(k for pair in event_findings.KINDS.values() for k in pair)}


class TooMuchHistoryError(Exception):
    pass


class Sort(NamedTuple):
    """All that routing sees of an alert. Alerts of one sort go the same ways."""

    asset_id: int
    kind: str
    severity: str
    happening: Happening
    problem: str


class Item(NamedTuple):
    key: str  # that of its alert
    sort: int  # a position in `History.sorts`
    occurred_at: datetime
    raised_at: datetime
    resolved_at: datetime | None
    acknowledged_at: datetime | None


class Result(NamedTuple):
    """A success or a final failure, as noise control counts them."""

    reported_at: datetime
    at: datetime
    id: int
    status: str


class History:
    def __init__(self, now: datetime) -> None:
        self.start, self.end = now - PERIOD, now
        period = {"at__gte": self.start, "at__lte": now}
        runs = Run.objects.filter(**period)
        events = Event.objects.filter(**period, type__in=event_findings.KINDS)
        alerts = Alert.objects.filter(occurred_at__gte=self.start, raised_at__lte=now)
        self.facts = runs.count() + events.count()
        if self.facts > MAX_FACTS:
            raise TooMuchHistoryError(
                f"A backtest takes up to {MAX_FACTS:,} runs and events, and there are {self.facts:,}."
            )
        acknowledged = alerts.filter(acknowledged_at__isnull=False)
        self._acknowledged = dict(acknowledged.values_list("key", "acknowledged_at"))
        self._positions: dict[Sort, int] = {}
        self.results: defaultdict[int, list[Result]] = defaultdict(list)
        self.items = [*self._of_runs(runs), *self._of_events(events), *self._of_alerts(alerts)]
        self.sorts = list(self._positions)

    def _position(self, sort: Sort) -> int:
        return self._positions.setdefault(sort, len(self._positions))

    def _of_runs(self, runs: Any) -> Iterator[Item]:
        @cache
        def sort(asset_id: int, status: str) -> int:
            what = happenings.of_run(status)
            if status in ALERTING:
                severity = judge.VERDICTS[status][0]
                return self._position(Sort(asset_id, Kind.RUN_FAILED, severity, what, judge.PROBLEM))
            return self._position(Sort(asset_id, Kind.RUN_STATUS, Severity.INFO, what, run_findings.PROBLEM))

        names = ("id", "asset", "status", "will_retry", "at", "reported_at", "statuses_seen", "started_at")
        for pk, asset_id, status, will_retry, at, reported_at, seen, started_at in runs.values_list(
            *names
        ).iterator():
            heard_at = _heard_at(at, reported_at)
            if status not in UNDER_WAY and was_under_way(seen):
                key, begun = run_findings.key_of(pk, RunStatus.PENDING), min(started_at or at, at)
                yield Item(key, sort(asset_id, RunStatus.PENDING), begun, begun, begun, None)
            if status not in ALERTING:
                key = run_findings.key_of(pk, status)
                yield Item(key, sort(asset_id, status), at, heard_at, heard_at, self._acknowledged.get(key))
            if status == RunStatus.SUCCESSFUL or (status in ALERTING and not will_retry):
                self.results[asset_id].append(Result(heard_at, at, pk, status))
        for asset_id, results in self.results.items():
            results.sort()
            recoveries = _Recoveries((r.at, r.reported_at) for r in results if r.status not in ALERTING)
            for heard_at, at, pk, status in results:
                if status in ALERTING:
                    key, ended = failure_key(pk), recoveries.of(at, heard_at)
                    yield Item(key, sort(asset_id, status), at, heard_at, ended, self._acknowledged.get(key))

    def _of_events(self, events: Any) -> Iterator[Item]:
        @cache
        def sort(asset_id: int, type: str, status: str, by_bot: bool, severity: str | None) -> int:
            kind, problem = event_findings.kind_and_problem(type, status)
            what = happenings.of_event(type, status, by_bot)
            return self._position(Sort(asset_id, kind, severity or Severity.INFO, what, problem))

        repeats = event_findings.repeated_statuses(events)
        severity = Case(When(status__in=event_findings.BAD, then=KT("data__severity")))
        rows = events.values_list("id", "at", "reported_at", "asset", "type", "status", "is_bot", severity)
        passes, failures = defaultdict(list), []
        for pk, at, reported_at, asset_id, type, status, by_bot, level in rows.iterator():
            heard_at, key = _heard_at(at, reported_at), event_findings.key_of(pk)
            if status == CheckStatus.SUCCESS:
                passes[asset_id].append((at, heard_at))
            if pk in repeats:
                continue
            position = sort(asset_id, type, status, by_bot, level)
            if status in event_findings.BAD:
                failures.append((asset_id, key, position, at, heard_at))
            else:
                yield Item(key, position, at, heard_at, heard_at, self._acknowledged.get(key))
        recoveries = {asset_id: _Recoveries(times) for asset_id, times in passes.items()}
        for asset_id, key, position, at, heard_at in failures:
            ended = recoveries[asset_id].of(at, heard_at) if asset_id in recoveries else None
            yield Item(key, position, at, heard_at, ended, self._acknowledged.get(key))

    def _of_alerts(self, alerts: Any) -> Iterator[Item]:
        times = ("occurred_at", "raised_at", "resolved_at", "acknowledged_at")
        rows = alerts.exclude(kind__in=_FROM_FACTS | INFORMATIONAL_KINDS).values_list(
            "key", "asset", "kind", "severity", "problem", "details", *times
        )
        for key, asset_id, kind, severity, problem, details, *life in rows.iterator():
            sort = Sort(asset_id, kind, severity, happenings.of_alert(kind, details), problem)
            yield Item(key, self._position(sort), *life)


def _heard_at(at: datetime, reported_at: datetime) -> datetime:
    """Imported history is replayed as if it had been reported when it happened."""
    moment = at if reported_at - at > ALERT_WINDOW else reported_at
    # The runs of one report are stamped a microsecond apart, and a worker judges them together.
    return moment + (_EPOCH - moment) % _JUDGED_TOGETHER


class _Recoveries:
    """From one asset's successes, each with when it happened and when it was reported."""

    def __init__(self, successes: Iterable[tuple[datetime, datetime]]) -> None:
        ordered = sorted(successes)
        self._times = [at for at, _ in ordered]
        self._first_heard = list(accumulate((heard for _, heard in reversed(ordered)), min))[::-1]

    def of(self, failed_at: datetime, raised_at: datetime) -> datetime | None:
        later = bisect_right(self._times, failed_at)
        return max(raised_at, self._first_heard[later]) if later < len(self._times) else None
