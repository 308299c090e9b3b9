"""Periodic tasks that exist as soon as the database does."""

from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from auditlog.context import disable_auditlog
from django.db import connection

from deliveries.db.locks import tasks_lock

if TYPE_CHECKING:
    from django_celery_beat.models import PeriodicTask


CHECK_TASK = "tocsin.check_failures"
POLL_TASK = "tocsin.poll_sources"


class _BuiltIn(NamedTuple):
    name: str
    every: timedelta  # at first; a task that exists is left as it was edited
    description: str
    housekeeping: bool = False  # no alert depends on it, so it may be switched off, or run for long


_BUILT_IN = {
    CHECK_TASK: _BuiltIn(
        "Failure check",
        timedelta(minutes=30),
        "Sends the failures of the last 24 hours that nobody has heard of.",
    ),
    "tocsin.escalate": _BuiltIn(
        "Escalation",
        timedelta(seconds=10),
        "Reminds of alerts that nobody has acknowledged, and tells the next people.",
    ),
    "tocsin.watch_runs": _BuiltIn(
        "Run expectations check",
        timedelta(seconds=10),
        "Alerts on runs that did not start, or are still going past their limit.",
    ),
    "tocsin.watch_stalls": _BuiltIn(
        "Stall check", timedelta(seconds=10), "Alerts on entities whose batches have stopped."
    ),
    "tocsin.watch_tables": _BuiltIn(
        "Freshness check", timedelta(seconds=10), "Alerts on tables whose load has not come."
    ),
    POLL_TASK: _BuiltIn(
        "Poll sources",
        timedelta(seconds=10),
        "Starts a poll of each source that is due. Each source has its own interval.",
    ),
    "tocsin.read_calendars": _BuiltIn(
        "Rotation calendars",
        timedelta(seconds=30),
        "Reads the calendar of each rotation that follows one, every 10 minutes.",
    ),
    "tocsin.hand_over": _BuiltIn(
        "Hand-overs",
        timedelta(seconds=10),
        "Tells people that they have come on call, and of changes to their shifts.",
    ),
    "tocsin.sum_up_storms": _BuiltIn(
        "Storm summaries",
        timedelta(seconds=30),
        "Tells those downstream of a storm what it has kept from them.",
    ),
    "tocsin.tally": _BuiltIn(
        "Overview figures",
        timedelta(minutes=5),
        "Counts a large installation's trends, attempts and unheard assets ahead of a visit.",
        housekeeping=True,
    ),
    "tocsin.weekly_reports": _BuiltIn(
        "Weekly reports",
        timedelta(seconds=30),
        "Sends each weekly report that is due.",
        housekeeping=True,
    ),
    "tocsin.prune": _BuiltIn(
        "Retention",
        timedelta(hours=1),
        "Deletes finished history that is older than TOCSIN_KEEP_HISTORY_DAYS.",
        housekeeping=True,
    ),
    "tocsin.forget_batches": _BuiltIn(
        "Batch clean-up",
        timedelta(hours=1),
        "Keeps the last 30 days of each entity's batches.",
        housekeeping=True,
    ),
    "tocsin.heartbeat": _BuiltIn(
        "Outside heartbeat",
        timedelta(minutes=1),
        "Calls TOCSIN_HEARTBEAT_URL, if it is set, while all of Tocsin is working.",
        housekeeping=True,
    ),
}


def vital_tasks() -> dict[str, str]:
    """The built-in tasks that alerts depend on, each with the name that people know it by."""
    return {task: wanted.name for task, wanted in _BUILT_IN.items() if not wanted.housekeeping}


def is_built_in(row: "PeriodicTask") -> bool:
    """Whether a start would bring it back. Copies that someone added are theirs to delete."""
    return row.task in _BUILT_IN and not type(row).objects.filter(task=row.task, pk__lt=row.pk).exists()


@disable_auditlog()  # no person does this, and the audit trail's table may not exist yet
def create_missing_tasks(**_: Any) -> None:
    """Also called at each start, because a migration may have been killed just before it came to this."""
    from django_celery_beat.models import IntervalSchedule, PeriodicTask

    if PeriodicTask._meta.db_table not in connection.introspection.table_names():
        return  # only some apps were migrated
    stored = PeriodicTask.objects.values_list("task", flat=True)
    if _BUILT_IN.keys() <= set(stored):
        return
    with tasks_lock():
        for task in sorted(_BUILT_IN.keys() - set(stored.all())):
            wanted = _BUILT_IN[task]
            seconds = int(wanted.every.total_seconds())
            count, period = (seconds, "seconds") if seconds % 60 else (seconds // 60, "minutes")
            interval = IntervalSchedule.objects.filter(every=count, period=period).first()
            interval = interval or IntervalSchedule.objects.create(every=count, period=period)
            # By name, so that one whose task was changed by hand cannot stop a start.
            PeriodicTask.objects.get_or_create(
                name=wanted.name,
                defaults={"task": task, "interval": interval, "description": wanted.description},
            )
