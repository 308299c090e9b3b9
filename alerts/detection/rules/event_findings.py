"""Test results, suite runs, metrics and contract statuses get an alert only if a rule asks for them.

So does following an asset that a failed check affects.
"""

from collections.abc import Collection
from typing import Any

from django.db.models import Case, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.fields.json import KT

from alerts.common.alert_window import is_history
from alerts.detection.rules import event_wording
from alerts.facts.catalog.subjects import subjects_of
from alerts.facts.events.models import BAD as BAD
from alerts.facts.events.models import Event, EventType
from alerts.incidents.alerts.models import Kind
from alerts.routing.following.reach import Follows
from alerts.routing.raising import Finding
from alerts.routing.rules import trigger_inputs
from alerts.routing.rules.rule_set import current_rules
from alerts.routing.rules.trigger_inputs import TriggerInput
from channels.message import Severity

PROBLEM = "check"
KEY_PREFIX = "event:"
# The kind of a bad result, and that of any other.
KINDS: dict[str, tuple[Kind, Kind]] = {
    EventType.TEST_RESULT: (Kind.TEST_FAILED, Kind.TEST_STATUS),
    EventType.SUITE_RUN: (Kind.SUITE_FAILED, Kind.SUITE_STATUS),
    EventType.CONTRACT_STATUS: (Kind.CONTRACT_FAILED, Kind.CONTRACT_STATUS),
    EventType.TABLE_METRICS: (Kind.METRICS_UPDATED, Kind.METRICS_UPDATED),
}
# A change is stored only while a rule asks, so its history is no guide to what a new rule would get.
_WITH_CHANGES = KINDS | {EventType.ASSET_CHANGE: (Kind.ASSET_CHANGED, Kind.ASSET_CHANGED)}
SEVERITY = Case(When(status__in=BAD, then=KT("data__severity")))  # null for a result that is not bad
# What an alert may repeat of a report. A check's `message` is not among them: it may quote rows.
_TOLD = (
    *("test", "suite", "contract", "column", "affected_rows"),
    *("passed", "failed", "aborted", "skipped"),
    *("row_count", "column_count", "size_bytes"),
)


def wanted_event_findings(event_ids: Collection[int]) -> list[Finding]:
    events = Event.objects.filter(id__among=event_ids, type__in=_WITH_CHANGES)
    return findings_of({*_asked_by_rules(events), *_asked_by_followers(events)})


def _asked_by_followers(events: QuerySet[Event]) -> list[int]:
    if not (follows := Follows()):
        return []
    failed = dict(events.filter(status__in=BAD).values_list("id", "asset"))
    affecting = follows.affected_by(set(failed.values()))
    return [pk for pk, asset_id in failed.items() if asset_id in affecting]


def _asked_by_rules(events: QuerySet[Event]) -> list[int]:
    if not (rule_set := current_rules()):
        return []
    repeats = repeated_statuses(events)
    heard = []
    names = ("id", "asset", "asset__type", "type", "status", "is_bot", "source", "changes", "severity")
    for event in events.annotate(severity=SEVERITY).values_list(*names, named=True):
        what = _input_of(event, event.severity or Severity.INFO, event.id in repeats)
        if rule_set.listens_for((event.asset__type,), what):
            heard.append((event.id, event.asset, what))
    subjects = subjects_of({asset_id for _, asset_id, _ in heard})
    return [pk for pk, asset_id, what in heard if rule_set.matching(subjects[asset_id], what)]


def findings_of(event_ids: Collection[int]) -> list[Finding]:
    if not event_ids:
        return []
    fields = ("id", "type", "asset", "asset__name", "table__name", "source", "status", "at", "reported_at")
    rows = Event.objects.filter(id__among=event_ids).order_by("at", "id")
    return [
        _finding(row)
        for row in rows.values_list(
            *fields, "late_at", "updated_by", "is_bot", "url", "data", "changes", named=True
        )
        if not is_history(row.at, row.reported_at, row.late_at)
    ]


def trigger_input_of(event: Event) -> TriggerInput:
    repeats = bool(repeated_statuses(Event.objects.filter(pk=event.pk)))
    return _input_of(event, _severity_of(event), repeats)


def _input_of(event: Any, severity: str, repeats: bool) -> TriggerInput:
    what = trigger_inputs.of_event(event.type, event.status, event.is_bot, event.changes, repeats)
    return what._replace(source=event.source, severity=severity)


def _severity_of(event: Any) -> str:
    return event.data["severity"] if event.status in BAD else Severity.INFO


def repeated_statuses(events: QuerySet[Event]) -> set[int]:
    """The contract statuses among these that are no news."""
    history = Event.objects.filter(asset=OuterRef("asset"), type=EventType.CONTRACT_STATUS)
    at, pk = OuterRef("at"), OuterRef("pk")
    before = history.filter(Q(at__lt=at) | Q(id__lt=pk), at__lte=at).order_by("-at", "-id")
    after = history.filter(at__gt=at).order_by("at", "id")
    statuses = events.filter(type=EventType.CONTRACT_STATUS).annotate(
        previous=Subquery(before.values("status")[:1]),
        next=Subquery(after.values("status")[:1]),
        next_id=Subquery(after.values("id")[:1]),
    )
    rows = {
        row.id: row for row in statuses.values_list("id", "status", "previous", "next", "next_id", named=True)
    }
    return {
        row.id
        for row in rows.values()
        # A status that comes late may have been told already, by the one that follows it.
        if row.status == row.previous
        or (row.status == row.next and row.next_id < row.id and row.next_id not in rows)
    }


def key_of(event_id: int) -> str:
    return f"{KEY_PREFIX}{event_id}"


def kind_and_problem(type: str, status: str) -> tuple[Kind, str]:
    failed, other = _WITH_CHANGES[type]
    return (failed, PROBLEM) if status in BAD else (other, type)


def _finding(event: Any) -> Finding:
    kind, problem = kind_and_problem(event.type, event.status)
    details = {name: event.data[name] for name in _TOLD if event.data.get(name) not in (None, "")}
    details |= {
        "event_id": event.id,
        "event_type": event.type,
        "status": event.status,
        "table": event.table__name or event.data.get("table", ""),
        "source": event.source,
        "updated_by": event.updated_by,
        "is_bot": event.is_bot,
        "url": event.url,
    }
    if event.type == EventType.ASSET_CHANGE:
        details |= event.changes
        title = event_wording.title_of_change(event.asset__name, event.changes)
    else:
        title = event_wording.title(event.type, event.status, details)
    return Finding(
        key=key_of(event.id),
        asset_id=event.asset,
        kind=kind,
        problem=problem,
        severity=_severity_of(event),
        title=title,
        summary=event_wording.summary(event),
        occurred_at=event.at,
        details=details,
        late_at=event.late_at,
    )
