"""Starting, stopping and moving escalations on. Any number of workers may do it at once."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from alerts.common.alert_window import ALERT_WINDOW
from alerts.incidents.alerts.models import WORKFLOW_KINDS, Alert, State
from alerts.incidents.alerts.mutes import mute_holds
from alerts.routing.escalation.models import Escalation, Policy
from alerts.routing.escalation.schedule import GATHERING, Position, progress_together, stopped_by
from alerts.routing.incidents.turns import tend
from alerts.routing.resolver.routes import ALERTS_AT_ONCE
from alerts.routing.resolver.steps import DueStep, step_routes
from deliveries import log, outbox
from deliveries.codes import ReasonCode
from deliveries.db.locks import alerts_lock
from deliveries.db.sql import insert_rows, update_rows
from deliveries.models import LogEntry, LogLink
from deliveries.queueing import enqueue

_TRIED = Q(entry__status__in=[LogEntry.Status.SENT, LogEntry.Status.RETRYING, LogEntry.Status.FAILED]) | Q(
    entry__code=ReasonCode.NO_RECIPIENTS
)


def advance() -> None:
    tend()  # an acknowledgement that has run out lets its escalation resume
    if not Policy.objects.exists():
        return
    with alerts_lock():  # so no step is queued for an alert that is being acknowledged
        now, policies = timezone.now(), Policy.objects.in_bulk()
        _stop(policies, now)
        _start(now)
        _start_unmuted(now)
        if due := _take_due(policies, now):
            routes, gaps = step_routes(due, now)
            enqueue(routes, now)
            log.write(gaps, now)
            outbox.wake_up.send()


def _running() -> QuerySet[Escalation]:
    return Escalation.objects.filter(due_at__isnull=False)


def _stop(policies: Mapping[int, Policy], now: datetime) -> None:
    attached = Exists(_attached().filter(pk=OuterRef("alert"), policy_id=OuterRef("policy")))
    by_rule = Exists(_matched().filter(pk=OuterRef("alert"), policy_id=OuterRef("policy")))
    answered = Escalation.objects.filter(
        follows=OuterRef("alert"), policy=OuterRef("policy"), alert__acknowledged_at__isnull=False
    )
    over = _running().filter((~attached & ~by_rule) | Exists(answered))
    over = over.annotate(repeat_by=Subquery(answered.values("alert__acknowledged_by")[:1]))
    names = ("id", "policy", "alert", "alert__asset", "alert__acknowledged_by", "alert__resolved_at")
    stopped: dict[str, list[log.About]] = {}
    ids, resolved = [], []
    for row in over.values_list(*names, "repeat_by", named=True):
        by = row.alert__acknowledged_by or row.repeat_by
        why = stopped_by(by, row.alert__resolved_at is not None) or "the policy no longer applies"
        reason = f'The escalation "{policies[row.policy]}" stopped: {why}'
        stopped.setdefault(reason, []).append(log.About(row.alert, row.alert__asset))
        ids.append((row.id, None))
        resolved += [] if by else [row.alert]
    update_rows(Escalation, ["id", "due_at"], ids)
    if resolved:  # a repeat that is still open now needs an escalation of its own
        Escalation.objects.filter(alert__state=State.OPEN, follows__among=resolved).delete()
    status, code = LogEntry.Status.CANCELLED, ReasonCode.ESCALATION_STOPPED
    log.write([log.Line(status, code, why, about) for why, about in stopped.items()], now)


def _attached() -> QuerySet[Any]:
    """Open alerts, each with its workflow's policy as `policy_id`."""
    alerts = Alert.objects.filter(state=State.OPEN, kind__in=WORKFLOW_KINDS)
    return alerts.annotate(policy_id=F("asset__handling__policy")).filter(policy_id__isnull=False)


def _matched() -> QuerySet[Any]:
    """Open alerts, once for each active rule with a policy that matched them."""
    alerts = Alert.objects.filter(state=State.OPEN, matches__rule__active=True)
    return alerts.annotate(policy_id=F("matches__rule__escalation")).filter(policy_id__isnull=False)


def policies_of(alert_id: int) -> set[int]:
    """Those that apply to an open alert today."""
    return {
        pk
        for alerts in (_attached(), _matched())
        for pk in alerts.filter(pk=alert_id).values_list("policy_id", flat=True)
    }


def _start(now: datetime) -> None:
    """The clock starts with the log's first word that the alert was sent, or could not be."""
    tries = LogLink.objects.filter(_TRIED, alert_id=OuterRef("pk")).order_by("entry__at")
    begun = Escalation.objects.filter(alert=OuterRef("pk"), policy=OuterRef("policy_id"))
    found = {
        row
        for alerts in (_attached(), _matched())
        for row in alerts.filter(~Exists(begun))
        .annotate(tried_at=Subquery(tries.values("entry__at")[:1]))
        # Attaching a policy must not wake everyone for what was sent long ago.
        .filter(tried_at__gte=now - ALERT_WINDOW)
        .values_list("tried_at", "id", "policy_id", "asset", "problem", named=True)
    }
    if not found:
        return
    muted = mute_holds({row.id for row in found}, now)
    same_assets = _running().filter(alert__asset__among={row.asset for row in found})
    leaders = {
        (row.policy, row.alert__asset, row.alert__problem): row.alert
        for row in same_assets.values_list("alert", "policy", "alert__asset", "alert__problem", named=True)
    }
    rows = []
    for row in sorted(found):
        started_at = (muted[row.id].until or now) if row.id in muted else row.tried_at
        leader = leaders.setdefault((row.policy_id, row.asset, row.problem), row.id)
        due_at, follows = (now, None) if leader == row.id else (None, leader)
        rows.append((row.id, row.policy_id, started_at, due_at, follows))
    insert_rows(Escalation, ["alert", "policy", "started_at", "due_at", "follows"], rows)


def _start_unmuted(now: datetime) -> None:
    """A clock that waits for the end of a mute starts sooner if the mute is ended early."""
    if waiting := list(_running().filter(started_at__gt=now).values_list("id", "alert")):
        muted = mute_holds({alert_id for _, alert_id in waiting}, now)
        rows = [(pk, now, now) for pk, alert_id in waiting if alert_id not in muted]
        update_rows(Escalation, ["id", "started_at", "due_at"], rows)


def _take_due(policies: Mapping[int, Policy], now: datetime) -> list[DueStep]:
    if not _running().filter(due_at__lte=now).exists():
        return []
    names = ("id", "policy", "started_at", "done_seconds", "alert", "alert__asset", "alert__severity")
    near = _running().filter(due_at__lte=now + GATHERING).order_by("due_at", "id")
    rows = list(near.values_list(*names, named=True)[:ALERTS_AT_ONCE])  # the next turn takes the rest
    positions = [Position(row.policy, row.started_at, timedelta(seconds=row.done_seconds)) for row in rows]
    tables = {pk: policy.timetable() for pk, policy in policies.items()}
    due, changes = [], []
    for row, moved in zip(rows, progress_together(tables, positions, now), strict=True):
        changes.append((row.id, int(moved.done.total_seconds()), moved.due_at))
        reason = f'The escalation "{policies[row.policy]}". {moved.reason}'
        due += [
            DueStep(row.alert, row.alert__asset, row.alert__severity, step, reason, row.policy)
            for step in moved.steps
        ]
    update_rows(Escalation, ["id", "done_seconds", "due_at"], changes)
    return due
