"""The sorts of alert that the last 30 days held, or that a rule could make of them."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import OuterRef, Q, QuerySet, Subquery

from alerts.common.progress import UNWATCHED, Progress
from alerts.detection.builds.findings import TRAITS
from alerts.detection.rules import event_findings, run_findings
from alerts.detection.workflows import judge
from alerts.facts.catalog.models import Asset, AssetType
from alerts.facts.catalog.severity import failure_severity
from alerts.facts.events.models import Event
from alerts.facts.workflows.builds import failed_parts
from alerts.facts.workflows.facts import was_under_way
from alerts.facts.workflows.models import ALERTING, UNDER_WAY, Run, RunStatus, Step, failure_key
from alerts.incidents.alerts.models import BUILD_KINDS, Activity, Alert, Kind
from alerts.insight.backtest.deeds import read_deeds, read_pagers_answers
from alerts.insight.backtest.links import Links
from alerts.routing.rules import trigger_inputs
from alerts.routing.rules.trigger_inputs import TriggerInput
from channels.message import Severity

PERIOD = timedelta(days=30)
MAX_FACTS = 3_000_000
SKIP_TRAITS = ("asset", "run__asset__severity", "run__asset__source")
# Alerts of the other kinds are replayed as they were raised.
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


class EventTraits(NamedTuple):
    """The columns that decide an event's sort."""

    asset: int
    type: str
    status: str
    is_bot: bool
    source: str
    severity: str | None


class ReplayedAlert(NamedTuple):
    key: str  # that of its alert
    sort: int  # a position in `History.sorts`
    occurred_at: datetime
    raised_at: datetime
    resolved_at: datetime | None
    recovered_at: datetime | None = None  # when the problem ended, which may be before that was heard of
    signature: str = ""
    succeeded_at: datetime | None = None  # the last success before it, if an incident can outlast one


class Ends(NamedTuple):
    first: datetime
    last: datetime | None


class History:
    """No run or event is read here. Only a plan can say which of them matter."""

    def __init__(
        self, now: datetime, asset_ids: Collection[int] | None = None, progress: Progress = UNWATCHED
    ) -> None:
        self.start, self.end = self.period = now - PERIOD, now
        self.links = Links(self.period)
        wanted = None if asset_ids is None else {*asset_ids, *self.links.bearing_on(asset_ids)}
        theirs = Q() if wanted is None else Q(asset__among=wanted)
        self.runs = Run.objects.filter(theirs, at__range=self.period)
        events = Event.objects.filter(theirs, at__range=self.period, type__in=event_findings.KINDS)
        self.events: QuerySet[Any] = events.annotate(severity=event_findings.SEVERITY)
        self.alerts = Alert.objects.filter(theirs, occurred_at__gte=self.start, raised_at__lte=now)
        self.facts = self.runs.count() + events.count()
        if self.facts > MAX_FACTS:
            raise TooMuchHistoryError(
                f"A backtest takes up to {MAX_FACTS:,} runs and events, and there are {self.facts:,}."
            )
        progress.reach(0.2)
        self._positions: dict[Sort, int] = {}
        self._severities = dict(Asset.objects.exclude(severity="").values_list("id", "severity"))
        self.run_sorts = {
            key: self._position(self._sort_of_run(*key)) for key in sorted(self._run_statuses())
        }
        progress.reach(0.7)
        self.event_sorts = {
            traits: self._position(_sort_of_event(traits))
            for traits in map(EventTraits._make, self.events.values_list(*EventTraits._fields).distinct())
        }
        self.skips = Step.objects.filter(
            theirs, status=RunStatus.SKIPPED, asset__type=AssetType.TABLE, run__at__range=self.period
        )
        # By table, and the severity and source of the workflow that skipped it.
        self.skip_sorts = {
            key: self._position(self._sort_of_skip(*key))
            for key in sorted(self.skips.values_list(*SKIP_TRAITS).distinct())
        }
        parts = failed_parts(Q(run__at__range=self.period))
        self.parts = {failure_key(run_id): assets for run_id, assets in parts.items()}
        self.deeds = read_deeds(self.period, wanted)
        self.pagers_answers = read_pagers_answers(self.alerts) if self.deeds else set()
        progress.reach(0.9)
        self.reopened = self._reopened()
        self.raised = self._raised()
        self._add_severities()
        self.sorts = list(self._positions)

    def with_severity(self, sort: int, severity: str) -> int:
        return self._positions[self.sorts[sort]._replace(severity=severity)]

    def _add_severities(self) -> None:
        """An incident's repeats have the severity that someone gave it."""
        given = defaultdict(set)
        for deed in self.deeds:
            given[deed.asset_id, deed.problem].update([deed.severity] if deed.severity else [])
        for sort in list(self._positions):
            for severity in sorted(given.get((sort.asset_id, sort.problem), ())):
                self._position(sort._replace(severity=severity))

    def _position(self, sort: Sort) -> int:
        return self._positions.setdefault(sort, len(self._positions))

    def _sort_of_run(self, asset_id: int, status: str) -> Sort:
        what = trigger_inputs.of_run(status)
        if status in ALERTING:
            severity = failure_severity(self._severities.get(asset_id, ""), judge.VERDICTS[status][0])
            return Sort(asset_id, Kind.RUN_FAILED, severity, what, judge.PROBLEM)
        return Sort(asset_id, Kind.RUN_STATUS, Severity.INFO, what, run_findings.PROBLEM)

    def _sort_of_skip(self, asset_id: int, of_workflow: str, source: str) -> Sort:
        kind = Kind.BUILD_SKIPPED
        problem, at_most = TRAITS[kind]
        severity = failure_severity(self._severities.get(asset_id, of_workflow), at_most)
        return Sort(asset_id, kind, severity, trigger_inputs.of_alert(kind, {"source": source}), problem)

    def _run_statuses(self) -> set[tuple[int, str]]:
        found = set()
        traits = self.runs.values_list("asset", "status", "will_retry", "statuses_seen").distinct()
        for asset_id, status, will_retry, seen in traits:
            if status not in UNDER_WAY and was_under_way(seen):
                found.add((asset_id, RunStatus.PENDING.value))
            if not (status in ALERTING and will_retry):
                found.add((asset_id, status))
        return found

    def _reopened(self) -> dict[str, Ends]:
        """When reopened alerts of builds first and last ended, by key. The alert keeps only the last."""
        if not (assets := {deed.asset_id for deed in self.deeds if deed.action == Activity.Action.REOPENED}):
            return {}
        resolutions = Activity.objects.filter(
            incident=OuterRef("incident"), action=Activity.Action.RESOLVED, at__gt=OuterRef("raised_at")
        )
        alerts = self.alerts.filter(
            asset__among=assets, kind__in=[Kind.RUN_FAILED, *BUILD_KINDS], run__selective__isnull=False
        )
        rows = alerts.values_list("key", Subquery(resolutions.order_by("at").values("at")[:1]), "resolved_at")
        return {key: Ends(first, last) for key, first, last in rows if first and (not last or first < last)}

    def _raised(self) -> list[ReplayedAlert]:
        copied = ("occurred_at", "raised_at", "resolved_at", "recovered_at", "signature", "succeeded_at")
        rows = self.alerts.exclude(kind__in=_FROM_FACTS).values_list(
            "key", "asset", "kind", "severity", "problem", "details", *copied, named=True
        )
        items = []
        for row in rows.order_by("id").iterator():  # of those raised together, the first is told first
            trigger_input = trigger_inputs.of_alert(row.kind, row.details)
            severity = row.severity
            if row.kind == Kind.RUN_MISSED:
                severity = failure_severity(self._severities.get(row.asset, ""))
            sort = self._position(Sort(row.asset, row.kind, severity, trigger_input, row.problem))
            item = ReplayedAlert(row.key, sort, **{name: getattr(row, name) for name in copied})
            ends = self.reopened.get(row.key)
            items.append(item._replace(resolved_at=ends.first, recovered_at=None) if ends else item)
        return items


def _sort_of_event(event: EventTraits) -> Sort:
    kind, problem = event_findings.kind_and_problem(event.type, event.status)
    what = trigger_inputs.of_event(event.type, event.status, event.is_bot)._replace(source=event.source)
    return Sort(event.asset, kind, event.severity or Severity.INFO, what, problem)
