"""One failure check, and what became of its messages."""

import time
from datetime import datetime, timedelta

from django.db.models import Max
from django.template.defaultfilters import pluralize
from django.utils import timezone

from alerts.detection.check.check import run_check
from alerts.facts.uptime.heartbeat import is_beating
from config.operations.terminal import Terminal
from deliveries.backlog import awaits_first_attempt, next_due, untried_messages
from deliveries.courier import Courier
from deliveries.models import LogEntry

# A channel that has asked for a longer pause is left to the workers.
LONGEST_PAUSE = timedelta(seconds=15)
WORKERS_PATIENCE = LONGEST_PAUSE + timedelta(seconds=5)
LINES_SHOWN = 50


def check_failures(terminal: Terminal, started_by: str) -> None:
    logged_before = _last_log_row()
    check = run_check(started_by)
    _see_to_first_attempts(check.at)

    entries = LogEntry.objects.filter(id__gt=logged_before).order_by("id")
    statuses = list(entries.values_list("status", flat=True))
    counts = [f"{statuses.count(status)} {status}" for status in LogEntry.Status.values if status in statuses]
    if paused := untried_messages(check.at).count():
        counts.append(f"{paused} waiting for a channel that asked for a pause")
    terminal.out(
        f"{check.new_alerts} new alert{pluralize(check.new_alerts)}, {check.undelivered} taken up again. "
        f"Messages: {', '.join(counts) or 'nothing to send'}."
    )
    for entry in entries.defer("content")[:LINES_SHOWN]:
        destination = " ".join(filter(None, (entry.channel_name, entry.recipient)))
        details = " | ".join(filter(None, (destination, entry.subject, entry.reason)))
        terminal.out(f"  {entry.get_status_display():<10}{details}")
    if len(statuses) > LINES_SHOWN:
        terminal.out(f"  and {len(statuses) - LINES_SHOWN} more in the execution log")


def _see_to_first_attempts(queued_by: datetime) -> None:
    """A running server goes first: this terminal may lack its mail server or its allowed networks."""

    def all_tried() -> bool:
        return not awaits_first_attempt(queued_by, timezone.now() + LONGEST_PAUSE)

    courier = Courier()
    logged, last_activity = _last_log_row(), timezone.now()
    while not all_tried():
        now, logged_before, logged = timezone.now(), logged, _last_log_row()
        if logged != logged_before or (next_due().lease or now) > now:
            last_activity = now
        if not is_beating(now) or now - last_activity > WORKERS_PATIENCE:
            courier.run(horizon=timedelta(), done=all_tried)  # leases keep a worker from repeating a message
            logged = _last_log_row()
        time.sleep(0.1)


def _last_log_row() -> int:
    return LogEntry.objects.aggregate(last=Max("id"))["last"] or 0
