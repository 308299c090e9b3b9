"""An alert's life: raised, acknowledged, resolved. Every kind of alert comes through here."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Case, Exists, F, OuterRef, QuerySet, Value, When
from django.utils import timezone

from alerts.accounts.audit.trail import Action, AuditedRow, record
from alerts.common.alert_window import is_history
from alerts.common.environments import marked
from alerts.facts.catalog.environments import outside_production
from alerts.incidents import storing
from alerts.incidents.alerts.models import (
    INFORMATIONAL_KINDS,
    Activity,
    Alert,
    AlertRow,
    Incident,
    Kind,
    State,
)
from alerts.incidents.alerts.recovery import PROMPTLY, Failure, recovery_times
from alerts.incidents.alerts.signatures import signature_of
from alerts.incidents.causes.models import note_change
from alerts.incidents.life import Life, Occurrence, Turn
from alerts.routing.incidents.actions import carry_out_acknowledging
from alerts.routing.incidents.gathering import gather
from alerts.routing.incidents.turns import INCIDENTS_AT_ONCE, carry_out, settle
from alerts.routing.incidents.unsent import unsent_alerts
from alerts.routing.resolver.routes import routes_at_once
from channels.message import Topic
from channels.text import clean
from deliveries import log, outbox
from deliveries.codes import ReasonCode
from deliveries.db.locks import alerts_lock
from deliveries.db.portions import ALERT, spend
from deliveries.db.sql import append_rows, select, update_rows
from deliveries.gathering import in_portions
from deliveries.models import LogEntry
from deliveries.queueing import enqueue

MAX_NOTE = 2_000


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
    resolved_at: datetime | None = None  # for one that is over by the time it is found
    recovered_at: datetime | None = None
    late_at: datetime | None = None
    signature: str = ""  # by default, from its words


def raise_alerts(findings: Sequence[Finding], now: datetime) -> dict[str, int]:
    """Record the findings that are new, and queue what goes at once. Returns the new alerts' ids by key."""
    if not findings:
        return {}
    spend(ALERT * len(findings))
    with alerts_lock():
        known = {key for (key,) in select(Alert, ["key"], "key", [finding.key for finding in findings])}
        by_key = {f.key: f for f in reversed(findings) if f.key not in known}
        if not (new := [_as_stored(finding, now) for finding in _marked([*reversed(by_key.values())])]):
            return {}
        alerts, turns = _insert(new, now)
        note_change(min(finding.occurred_at for finding in new))
        carry_out(turns, now)
        if enqueue(routes_at_once(alerts, now), now):
            outbox.wake_up.send()
        raised = {finding.key: alert.id for finding, alert in zip(new, alerts, strict=True)}
        _log_withheld(new, raised, now)
    return raised


def _marked(findings: Sequence[Finding]) -> Sequence[Finding]:
    """The title names the environment, since every page and message shows that."""
    if not (elsewhere := outside_production({f.asset_id for f in findings})):
        return findings
    return [
        f._replace(title=marked(f.title, elsewhere[f.asset_id])) if f.asset_id in elsewhere else f
        for f in findings
    ]


def _as_stored(finding: Finding, now: datetime) -> Finding:
    if finding.kind in INFORMATIONAL_KINDS:
        finding = finding._replace(resolved_at=now)
    elif not finding.signature:
        finding = finding._replace(signature=_signature(finding))
    # Judges leave out or withhold history, so this was news that Tocsin itself came to late.
    if is_history(finding.occurred_at, now, finding.late_at) and not finding.withheld_for:
        finding = finding._replace(late_at=now)
    return finding


def _log_withheld(findings: Sequence[Finding], raised: Mapping[str, int], now: datetime) -> None:
    status, code = LogEntry.Status.SKIPPED, ReasonCode.WITHHELD
    lines = [
        log.Line(status, code, f.withheld_for, [log.About(raised[f.key], f.asset_id)], subject=f.title)
        for f in findings
        if f.withheld_for
    ]
    log.write(lines, now)


def _insert(findings: Sequence[Finding], now: datetime) -> tuple[list[AlertRow], list[tuple[Life, Turn]]]:
    occurrences = {f.key: _occurrence(f) for f in findings if f.kind not in INFORMATIONAL_KINDS}
    places, turns = gather(list(occurrences.values()), now)
    placed = dict(zip(occurrences, places, strict=True))
    stored, rows = [], []
    for finding in findings:
        incident_id, by = None, ""
        if place := placed.get(finding.key):
            incident_id, by = place.life.id, place.covered_by
            if place.severity != finding.severity:
                finding = finding._replace(severity=place.severity)
        state = "resolved" if finding.resolved_at else "acknowledged" if by else "open"
        stored.append(finding)
        rows.append((*finding, incident_id, state, by, now if by else None))
    names = [*Finding._fields, "incident", "state", "acknowledged_by", "covered_at"]
    ids = append_rows(Alert, names, rows, raised_at=now)
    return [
        AlertRow(pk, f.asset_id, f.kind, f.severity, f.occurred_at, f.withheld_for)
        for pk, f in zip(ids, stored, strict=True)
    ], turns


def _signature(finding: Finding) -> str:
    return finding.signature or signature_of(finding.kind, finding.key, finding.title, finding.summary)


def _occurrence(f: Finding) -> Occurrence:
    return Occurrence(
        asset_id=f.asset_id,
        problem=f.problem,
        kind=f.kind,
        title=f.title,
        summary=f.summary,
        signature=_signature(f),
        severity=f.severity,
        at=f.occurred_at,
        succeeded_at=f.succeeded_at,
        over_at=f.recovered_at or f.resolved_at,
    )


def reword(findings: Sequence[Finding]) -> None:
    """Bring alerts up to date with what is known now. Nobody is told again."""
    if not findings:
        return
    wording = {f.key: _occurrence(f) for f in _marked(findings)}
    rows = [(key, new.severity, new.title, new.summary, new.signature) for key, new in wording.items()]
    update_rows(Alert, ["key", "severity", "title", "summary", "signature"], rows)
    later = Alert.objects.filter(incident=OuterRef("incident"), id__gt=OuterRef("id"))
    latest = dict(Alert.objects.filter(~Exists(later), key__among=wording).values_list("incident", "key"))
    lives = storing.load(Incident.objects.filter(id__among=latest))
    for life in lives:
        life.take_words_of(wording[latest[life.id]])
    storing.save(lives)


def resolve(
    alerts: QuerySet[Alert],
    now: datetime,
    successes: QuerySet[Any] | None = None,
    *,
    ended_at: Mapping[int, datetime] = {},
) -> None:
    """`successes` are the runs or events among which are those that ended the problems.

    A caller who knows when each ended gives `ended_at`, by alert.
    """
    with alerts_lock():
        partition = Case(When(kind=Kind.RUN_FAILED, then="run__partition"))
        unresolved = alerts.filter(resolved_at__isnull=True)
        rows = list(unresolved.values_list("id", "asset", "occurred_at", partition, "incident"))
        if not (found := {pk: Failure(*failure) for pk, *failure, _ in rows}):
            return
        spend(ALERT * len(found))
        Alert.objects.filter(id__among=found).update(state=State.RESOLVED, resolved_at=now)
        times = {} if successes is None else recovery_times(found.values(), successes)
        ends = {pk: ended_at.get(pk) or times.get(failure, now) for pk, failure in found.items()}
        note_change(min(ends.values()))  # what began before the recovery keeps its cause
        earlier = [(pk, at) for pk, at in ends.items() if at < now - PROMPTLY]
        update_rows(Alert, ["id", "recovered_at"], earlier)
        flapping = settle({incident_id for *_, incident_id in rows}, now)
        # People hear when the whole incident has resolved, and webhooks of each alert.
        steady = [pk for pk, *_, incident_id in rows if incident_id not in flapping]
        outbox.announce(steady, Topic.RESOLVED, now, outbox.to_webhooks())
        outbox.reconsider_held_of(found, now)


def acknowledge(alert_ids: Collection[int], by: str, note: str = "") -> list[int]:
    """Take alerts out of every message not yet sent. Returns those that nobody had acknowledged before.

    An incident whose error is one of theirs is acknowledged until its next failure.
    """
    done: list[int] = []
    ids = sorted(set(alert_ids))
    in_portions(
        lambda some: done.extend(_acknowledge(some, by, note)), ids, INCIDENTS_AT_ONCE, timezone.now()
    )
    return done


def _acknowledge(alert_ids: Collection[int], by: str, note: str) -> list[int]:
    with alerts_lock():
        now = timezone.now()
        waiting = Alert.objects.filter(id__among=alert_ids, acknowledged_at__isnull=True)
        found = list(waiting.values_list("id", "state", "title"))
        states, note = {pk: state for pk, state, _ in found}, clean(note).strip()
        noted = {"note": (None, note)} if note else {}
        record(Action.ACKNOWLEDGED, Alert, [AuditedRow(pk, title, noted) for pk, _, title in found], by)
        current = waiting.filter(signature=F("incident__signature")).values("incident")
        lives = storing.load(Incident.objects.filter(id__in=current, state=State.OPEN))
        waiting.update(
            acknowledged_at=now,
            acknowledged_by=by,
            note=note,
            state=Case(When(state=State.OPEN, then=Value(State.ACKNOWLEDGED)), default=F("state")),
        )
        outbox.withdraw(states, f"Acknowledged by {by}", now)
        outbox.announce([pk for pk, state in states.items() if state == State.OPEN], Topic.ACKNOWLEDGED, now)
        carry_out_acknowledging(lives, by, None, note, now)
    return list(states)


def withdraw(incident_ids: Collection[int], by: str, note: str = "") -> list[int]:
    """Acknowledge the unsent alerts of incidents that are over. Returns the incidents that had any."""
    with alerts_lock():
        incident_of = dict(unsent_alerts(incident_ids).values_list("id", "incident"))
        acknowledge(incident_of, by, note)
        done, action = sorted(set(incident_of.values())), Activity.Action.ACKNOWLEDGED
        detail, note = "Its unsent alerts are withdrawn", clean(note).strip()
        storing.write_timeline([storing.Entry(pk, action, by, detail, note) for pk in done], timezone.now())
    return done
