"""An alert's life: raised, acknowledged, resolved. Every kind of alert comes through here."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Case, F, QuerySet, Value, When
from django.utils import timezone

from alerts.accounts.audit.trail import Action, AuditedRow, record
from alerts.common.alert_window import is_history
from alerts.incidents.alerts.models import INFORMATIONAL_KINDS, Alert, AlertRow
from alerts.incidents.alerts.recovery import Failure, recovery_times
from alerts.incidents.causes.models import note_change
from alerts.routing.resolver.routes import routes_for
from channels.message import Topic
from channels.text import clean
from deliveries import log, outbox
from deliveries.codes import ReasonCode
from deliveries.db.locks import alerts_lock
from deliveries.db.sql import insert_rows, update_rows
from deliveries.models import LogEntry
from deliveries.queueing import enqueue

MAX_NOTE = 2_000
_PROMPTLY = timedelta(minutes=1)  # a recovery heard of this soon needs no time of its own


class Finding(NamedTuple):
    """An alert to be. See `Alert` for the fields."""

    key: str
    asset_id: int
    kind: str
    problem: str
    severity: str
    title: str
    summary: str
    occurred_at: datetime
    run_id: int | None = None
    details: Mapping[str, Any] = {}
    streak: int = 0
    succeeded_at: datetime | None = None
    withheld_for: str = ""
    withheld_until: datetime | None = None
    resolved_at: datetime | None = None  # for one that is over by the time it is found
    recovered_at: datetime | None = None
    late_at: datetime | None = None


def raise_alerts(findings: Sequence[Finding], now: datetime) -> dict[str, int]:
    """Record the findings that are new, and queue what goes at once. Returns the new alerts' ids by key."""
    if not findings:
        return {}
    findings = [_late(f, now) if is_history(f.occurred_at, now, f.late_at) else f for f in findings]
    with alerts_lock():
        raised = _insert(findings, now)
        new = [
            AlertRow(
                id=raised[f.key],
                asset_id=f.asset_id,
                kind=f.kind,
                severity=f.severity,
                occurred_at=f.occurred_at,
                withheld_for=f.withheld_for,
                withheld_until=f.withheld_until,
            )
            for f in findings
            if f.key in raised
        ]
        note_change(min(finding.occurred_at for finding in findings))
        routes = routes_for(new, now, record=True)
        if enqueue((route for route in routes if not route.waits_for_check), now):
            outbox.wake_up.send()
            summarised = (f.key for f in findings if f.resolved_at and f.withheld_until)
            if over := [raised[key] for key in summarised if key in raised]:  # no more repeats will come
                outbox.announce(over, Topic.RESOLVED, now)
        _log_withheld(findings, raised, now)
    return raised


def _late(finding: Finding, now: datetime) -> Finding:
    """Judges leave out or withhold history, so this was news that Tocsin itself came to late."""
    never_sent = finding.withheld_for and not finding.withheld_until
    return finding if never_sent else finding._replace(late_at=now)


def _log_withheld(findings: Sequence[Finding], raised: Mapping[str, int], now: datetime) -> None:
    lines = [
        log.Line(
            LogEntry.Status.HELD if finding.withheld_until else LogEntry.Status.SKIPPED,
            ReasonCode.REPEAT if finding.withheld_until else ReasonCode.WITHHELD,
            finding.withheld_for,
            [log.About(raised[finding.key], finding.asset_id)],
            subject=finding.title,
        )
        for finding in findings
        if finding.withheld_for and finding.key in raised
    ]
    log.write(lines, now)


def _insert(findings: Sequence[Finding], now: datetime) -> dict[str, int]:
    findings = [f._replace(resolved_at=now) if f.kind in INFORMATIONAL_KINDS else f for f in findings]
    ended, ongoing = (Alert.State.RESOLVED,), (Alert.State.OPEN,)
    rows = [f + (ended if f.resolved_at else ongoing) for f in findings]
    names, shared, if_known = [*Finding._fields, "state"], {"raised_at": now}, "(key) DO NOTHING"
    return dict(insert_rows(Alert, names, rows, shared=shared, on_conflict=if_known, returning=["key", "id"]))


def reword(findings: Sequence[Finding]) -> None:
    """Bring alerts up to date with what is known now. Nobody is told again."""
    update_rows(
        Alert,
        ["key", "severity", "title", "summary"],
        [(f.key, f.severity, f.title, f.summary) for f in findings],
    )


def resolve(alerts: QuerySet[Alert], now: datetime, successes: QuerySet[Any] | None = None) -> None:
    """`successes` are the runs or events among which are those that ended the problems."""
    with alerts_lock():
        rows = alerts.filter(resolved_at__isnull=True).values_list("id", "asset", "occurred_at")
        if not (found := {pk: Failure(asset_id, at) for pk, asset_id, at in rows}):
            return
        note_change(min(failure.at for failure in found.values()))
        Alert.objects.filter(id__among=found).update(state=Alert.State.RESOLVED, resolved_at=now)
        if successes is not None:
            times = recovery_times(found.values(), successes)
            earlier = [(pk, times[f]) for pk, f in found.items() if times.get(f, now) < now - _PROMPTLY]
            update_rows(Alert, ["id", "recovered_at"], earlier)
        outbox.announce(list(found), Topic.RESOLVED, now)


def acknowledge(alert_ids: Collection[int], by: str, note: str = "") -> list[int]:
    """Take alerts out of every message not yet sent. Returns those that nobody had acknowledged before."""
    with alerts_lock():
        now = timezone.now()
        waiting = Alert.objects.filter(id__among=alert_ids, acknowledged_at__isnull=True)
        found = list(waiting.values_list("id", "state", "title"))
        states, note = {pk: state for pk, state, _ in found}, clean(note).strip()
        noted = {"note": (None, note)} if note else {}
        record(Action.ACKNOWLEDGED, Alert, [AuditedRow(pk, title, noted) for pk, _, title in found], by)
        waiting.update(
            acknowledged_at=now,
            acknowledged_by=by,
            note=note,
            state=Case(
                When(state=Alert.State.OPEN, then=Value(Alert.State.ACKNOWLEDGED)), default=F("state")
            ),
        )
        outbox.withdraw(states, f"Acknowledged by {by}", now)
        outbox.announce(
            [pk for pk, state in states.items() if state == Alert.State.OPEN], Topic.ACKNOWLEDGED, now
        )
    return list(states)
