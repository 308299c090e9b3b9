"""The sorts of alert that the last 30 days held, or that a rule could make of them."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Case, Q, When
from django.db.models.fields.json import KT

from alerts.detection.rules import event_findings, run_findings
from alerts.detection.workflows import judge
from alerts.facts.events.models import Event
from alerts.facts.workflows.facts import was_under_way
from alerts.facts.workflows.models import ALERTING, UNDER_WAY, Run, RunStatus
from alerts.incidents.alerts.models import INFORMATIONAL_KINDS, Alert, Kind
from alerts.routing.rules import trigger_inputs
from alerts.routing.rules.trigger_inputs import TriggerInput
from channels.message import Severity

PERIOD = timedelta(days=30)
MAX_FACTS = 3_000_000
# The columns that decide an event's sort.
EVENT_TRAITS = (
    *("asset", "type", "status", "is_bot"),
    Case(When(status__in=event_findings.BAD, then=KT("data__severity"))),
)
# Alerts of the other kinds do not depend on routing, and are replayed as they were raised.
_FROM_FACTS = {Kind.RUN_FAILED, Kind.RUN_STATUS, *(k for pair in event_findings.KINDS.values() for k in pair)}


class TooMuchHistoryError(Exception):
    pass


class Sort(NamedTuple):
    """All that routing sees of an alert. Alerts of one sort go the same ways."""

    asset_id: int
    kind: str
    severity: str
    trigger_input: TriggerInput
    problem: str


class ReplayedAlert(NamedTuple):
    key: str  # that of its alert
    sort: int  # a position in `History.sorts`
    occurred_at: datetime
    raised_at: datetime
    resolved_at: datetime | None
    acknowledged_at: datetime | None


class History:
    """No run or event is read here. Only a plan can say which of them matter."""

    def __init__(self, now: datetime, asset_ids: Collection[int] | None = None) -> None:
        self.start, self.end = self.period = now - PERIOD, now
        theirs = Q() if asset_ids is None else Q(asset__among=list(asset_ids))
        self.runs = Run.objects.filter(theirs, at__range=self.period)
        self.events = Event.objects.filter(theirs, at__range=self.period, type__in=event_findings.KINDS)
        self.alerts = Alert.objects.filter(theirs, occurred_at__gte=self.start, raised_at__lte=now)
        self.facts = self.runs.count() + self.events.count()
        if self.facts > MAX_FACTS:
            raise TooMuchHistoryError(
                f"A backtest takes up to {MAX_FACTS:,} runs and events, and there are {self.facts:,}."
            )
        self._positions: dict[Sort, int] = {}
        self.run_sorts = {key: self._position(_sort_of_run(*key)) for key in sorted(self._run_statuses())}
        self.event_sorts = {
            traits: self._position(_sort_of_event(*traits))
            for traits in self.events.values_list(*EVENT_TRAITS).distinct()
        }
        self.raised = self._raised()
        self.sorts = list(self._positions)

    def _position(self, sort: Sort) -> int:
        return self._positions.setdefault(sort, len(self._positions))

    def _run_statuses(self) -> set[tuple[int, str]]:
        found = set()
        traits = self.runs.values_list("asset", "status", "will_retry", "statuses_seen").distinct()
        for asset_id, status, will_retry, seen in traits:
            if status not in UNDER_WAY and was_under_way(seen):
                found.add((asset_id, RunStatus.PENDING.value))
            if not (status in ALERTING and will_retry):
                found.add((asset_id, status))
        return found

    def _raised(self) -> list[ReplayedAlert]:
        times = ("occurred_at", "raised_at", "resolved_at", "acknowledged_at")
        rows = self.alerts.exclude(kind__in=_FROM_FACTS | INFORMATIONAL_KINDS).values_list(
            "key", "asset", "kind", "severity", "problem", "details", *times
        )
        items = []
        for key, asset_id, kind, severity, problem, details, *life in rows.iterator():
            sort = Sort(asset_id, kind, severity, trigger_inputs.of_alert(kind, details), problem)
            items.append(ReplayedAlert(key, self._position(sort), *life))
        return items


def _sort_of_run(asset_id: int, status: str) -> Sort:
    what = trigger_inputs.of_run(status)
    if status in ALERTING:
        return Sort(asset_id, Kind.RUN_FAILED, judge.VERDICTS[status][0], what, judge.PROBLEM)
    return Sort(asset_id, Kind.RUN_STATUS, Severity.INFO, what, run_findings.PROBLEM)


def _sort_of_event(asset_id: int, type: str, status: str, by_bot: bool, severity: str | None) -> Sort:
    kind, problem = event_findings.kind_and_problem(type, status)
    return Sort(
        asset_id, kind, severity or Severity.INFO, trigger_inputs.of_event(type, status, by_bot), problem
    )
