"""Setting back the times that a clock stored while it was ahead, or nothing would be due until they came.

A test fails for a time that is in none of the lists below.
"""

import logging
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.apps import apps
from django.db.models import F, Max, Min, QuerySet, Value
from django.db.models.functions import Greatest
from django.utils import timezone

from alerts.detection.judging import judge_backlog
from alerts.detection.smart import patterns
from alerts.detection.smart.detectors.clocks import set_back
from alerts.detection.smart.models import Entity
from alerts.detection.tables.models import Monitor
from alerts.insight.overview.models import Tally
from alerts.intake.sources.models import PollState
from alerts.system.clock import times_ahead
from alerts.system.models import CLOCK_TOLERANCE, Pulse
from alerts.system.pulse import INTERVAL
from deliveries.db.locks import alerts_lock, outbox_lock
from deliveries.models import Envelope, Notice

logger = logging.getLogger(__name__)

LOOK_EVERY = INTERVAL * 1.5  # so that each process has a pulse between two looks
# If the times ahead span more than this, it may be today's clock that is wrong, and history is left alone.
BRIEF = timedelta(hours=1)
_POLLED_AGAIN = timedelta(days=1)

# These say when to look again. Looking early is harmless: what must still wait is put off anew.
SCHEDULING = {
    "deliveries.ChannelHealth": ["next_send_at", "gather_until"],
    "deliveries.Envelope": ["due_at"],
    "django_celery_beat.PeriodicTask": ["last_run_at", "date_changed"],
    "escalation.Escalation": ["due_at"],
    "expectations.Expectation": ["look_at"],
    "handovers.ShiftNotice": ["due_at"],
    "handovers.Sighting": ["at"],
    "intake.Backlog": ["retry_at", "gathered_until"],
    "reports.Copy": ["due_at"],
    "reports.WeeklyReport": ["since"],
    "rotations.Rotation": ["calendar_read_at"],
    "rules.Match": ["sum_up_at"],
    "rules.StormSummary": ["due_at"],
    "smart.Pattern": ["look_at"],
    "sources.PollState": ["due_at"],
    "system.OutsideHeartbeat": ["at"],
    "system.Pulse": ["started_at"],
    "system.Turn": ["since", "due_at"],
    "tables.Monitor": ["look_at"],
    "uptime.Uptime": ["back_at", "until"],
}
# These say when something happened, and so are never rightly in the future.
HISTORY = {
    "accounts.Token": ["created_at", "revoked_at", "first_used_at"],
    "causes.Change": ["since"],
    "deliveries.ChannelHealth": ["last_sent_at", "failing_since"],
    "deliveries.Envelope": ["created_at"],
    "catalog.Asset": ["retired_at"],
    "deliveries.LogEntry": ["at"],
    "deliveries.Notice": ["created_at", "digest_from", "failing_since"],
    "events.Event": ["at", "reported_at", "late_at"],
    "events.Schema": ["at", "drifted_at"],
    "expectations.Expectation": ["since", "last_start", "unheard_until"],
    "explain.Version": ["since"],
    "following.Follow": ["since"],
    "handovers.ShiftNotice": ["failing_since"],
    "reports.Copy": ["failing_since"],
    "inbox.Alert": [
        "succeeded_at",
        "occurred_at",
        "raised_at",
        "late_at",
        "acknowledged_at",
        "covered_at",
        "resolved_at",
        "recovered_at",
    ],
    "inbox.Activity": ["at"],
    "inbox.Incident": ["opened_at", "last_alert_at", "recovered_at", "resolved_at", "acknowledged_at"],
    "inbox.Telling": ["news_at", "heard_at", "changed_at", "answered_at", "taken_at"],
    "inbox.CheckedRange": ["at"],
    "openlineage.LineageRun": ["changed_at"],
    "pages.Milestone": ["reached_at"],
    "rotations.RotationVersion": ["since", "until"],
    "routing.Check": ["at"],
    "rules.Match": ["decided_at"],
    "rules.StormSummary": ["made_at", "failing_since"],
    "services.Condition": ["changed_at"],
    "smart.Pattern": ["last_batch_at", "resumed_at"],
    "sources.PollState": ["watched_since", "failing_since", "listed_at"],
    "tables.Monitor": ["since", "heard_at", "last_at"],
    "tables.Reading": ["at"],
    "uptime.Uptime": ["first_at"],
    "workflows.Build": ["tried_at", "built_at"],
    "workflows.Run": ["at", "reported_at", "late_at"],
    "workflows.WorkflowStatus": ["at", "succeeded_at", "failed_at"],
}
# These end a wait that began at one of the row's times above, and move with it.
WAITS = {
    "inbox.Activity": {"until": "at"},
    "inbox.Incident": {"acknowledged_until": "acknowledged_at"},
    "openlineage.LineageRun": {"due_at": "changed_at"},
    "workflows.Run": {"retry_due_at": "reported_at"},
}
# Times that a person or a reporter gave, that are rightly ahead, or that are mended in a way of their own.
OTHERWISE = {
    "accounts.Token": ["expires_at"],
    "accounts.User": ["last_login"],
    "deliveries.Notice": ["due_at"],
    "escalation.Escalation": ["started_at"],
    "handovers.ShiftNotice": ["stale_at"],
    "inbox.Mute": ["start", "end"],
    "openlineage.LineageRun": ["started_at", "ended_at"],
    "rotations.Override": ["start", "end"],
    "services.Condition": ["started_at", "ended_at"],
    "smart.Batch": ["at"],
    "sources.PollState": ["read_until"],
    "system.Pulse": ["at"],
    "workflows.Run": ["started_at", "ended_at"],
}


class ClockWatch:
    def __init__(self) -> None:
        self._pulse_ahead: datetime | None = None
        self._left_ahead: set[tuple[int, datetime]] = set()

    def look(self) -> None:
        now = timezone.now()
        pulses = Pulse.objects.filter(at__gt=now + CLOCK_TOLERANCE)
        before, self._pulse_ahead = self._pulse_ahead, pulses.aggregate(last=Max("at"))["last"]
        if self._pulse_ahead and self._pulse_ahead != before:
            return  # a host may still be ahead, and would undo the repair
        if new := _signs(now) - self._left_ahead:
            logger.warning("The database holds times up to %s. Setting them back.", max(at for _, at in new))
            set_times_back(now)
            self._left_ahead = _signs(timezone.now())


def _signs(now: datetime) -> set[tuple[int, datetime]]:
    """To the minute, since new facts are dated just after those that were left ahead."""
    return {(column, at.replace(second=0, microsecond=0)) for column, at in times_ahead(now).items()}


def set_times_back(now: datetime) -> None:
    judge_backlog()  # what came before `now` must not find the older facts dated after it
    history, span = _history_after(now + CLOCK_TOLERANCE)  # it reads whole tables, so before the locks
    with alerts_lock(), outbox_lock():
        # If this process stood still meanwhile, what the others wrote is not ahead.
        if not times_ahead(present := timezone.now()):
            return
        now, limit = min(now, present), present + CLOCK_TOLERANCE
        if span <= BRIEF:
            _set_detectors_back(now)
            Monitor.objects.filter(last_at__gt=limit).update(last_at=None)  # it learns again from its reports
            for label, waits in WAITS.items():
                for end, start in waits.items():
                    begun = _rows_after(limit, label, start)
                    begun.update(**{end: Value(now) + (F(end) - F(start))})
            for label in ("workflows.Run", "events.Event"):
                # Those that have arrived meanwhile were dated after the others, and must stay after them.
                meanwhile = _rows_after(limit, label, "at").filter(reported_at__range=(now, limit))
                meanwhile.update(at=F("reported_at"))
            for rows, name in history:
                rows.filter(**{f"{name}__gt": limit}).update(**{name: now})
        for unsent in (Notice, Envelope):
            unsent.objects.filter(due_at__isnull=False, created_at__gt=limit).update(created_at=now)
        for rows, name in _after(limit, SCHEDULING):
            rows.update(**{name: now})
        waiting = Notice.objects.filter(due_at__gt=limit)
        # A summary of repeats goes when it is due, whereas plain repeats are put off anew.
        waiting.filter(occasion=Notice.Occasion.REPEATS).update(occasion="", batch="")
        waiting.update(due_at=now)
        # Polls asked for runs in the future, and so may have passed over some.
        PollState.objects.filter(read_until__gt=limit).update(
            read_until=Greatest(F("watched_since"), Value(now - _POLLED_AGAIN))
        )
        Pulse.objects.filter(at__gt=limit).delete()
        Tally.objects.all().delete()


def _after(limit: datetime, fields: dict[str, list[str]]) -> Iterator[tuple[QuerySet[Any], str]]:
    for label, names in fields.items():
        for name in names:
            yield _rows_after(limit, label, name), name


def _rows_after(limit: datetime, label: str, name: str) -> QuerySet[Any]:
    rows: QuerySet[Any] = apps.get_model(label)._base_manager.all()
    return rows.filter(**{f"{name}__gt": limit})


def _history_after(limit: datetime) -> tuple[list[tuple[QuerySet[Any], str]], timedelta]:
    """The rows and fields that hold such times, and how far apart the first and the last are."""
    found, times = [], []
    for rows, name in _after(limit, HISTORY):
        if ends := list(filter(None, rows.aggregate(Min(name), Max(name)).values())):
            found.append((rows, name))
            times += ends
    return found, max(times, default=limit) - min(times, default=limit)


def _set_detectors_back(now: datetime) -> None:
    entities = patterns.load(Entity.objects.filter(pattern__isnull=False))
    for entity in entities:
        set_back(entity.state, now.timestamp())
    patterns.store(entities, now)
