"""Periodic tasks that exist as soon as the database does."""

from contextlib import AbstractContextManager
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from auditlog.context import disable_auditlog
from django.apps import AppConfig
from django.db import connection
from django.db.models.signals import post_migrate

from deliveries.sql import exclusive

if TYPE_CHECKING:
    from django_celery_beat.models import PeriodicTask


class _Wanted(NamedTuple):
    every: timedelta
    name: str
    description: str
    housekeeping: bool


_WANTED: dict[str, _Wanted] = {}


def run_periodically(
    app: AppConfig, task: str, *, every: timedelta, name: str, description: str, housekeeping: bool = False
) -> None:
    """Call this from the `ready` of an app with models. A task that exists is left as it was edited.

    No alert depends on a task that is `housekeeping`, so it may be switched off, or run for long.
    """
    _WANTED[task] = _Wanted(every, name, description, housekeeping)
    post_migrate.connect(create_missing_tasks, sender=app)


def vital_tasks() -> dict[str, str]:
    """The built-in tasks that alerts depend on, each with the name that people know it by."""
    return {task: wanted.name for task, wanted in _WANTED.items() if not wanted.housekeeping}


def tasks_lock() -> AbstractContextManager[None]:
    return exclusive("periodic tasks")


def is_built_in(row: "PeriodicTask") -> bool:
    """Whether a start would bring it back. Copies that someone added are theirs to delete."""
    return row.task in _WANTED and not type(row).objects.filter(task=row.task, pk__lt=row.pk).exists()


@disable_auditlog()  # nobody's doing, and its table may not exist yet
def create_missing_tasks(**_: Any) -> None:
    """Also called at each start, because a migration may have been killed just before it came to this."""
    from django_celery_beat.models import IntervalSchedule, PeriodicTask

    if PeriodicTask._meta.db_table not in connection.introspection.table_names():
        return  # only some apps were migrated
    stored = PeriodicTask.objects.values_list("task", flat=True)
    if _WANTED.keys() <= set(stored):
        return
    with tasks_lock():
        for task in sorted(_WANTED.keys() - set(stored.all())):
            every, name, description, _housekeeping = _WANTED[task]
            seconds = int(every.total_seconds())
            count, period = (seconds, "seconds") if seconds % 60 else (seconds // 60, "minutes")
            interval = IntervalSchedule.objects.filter(every=count, period=period).first()
            interval = interval or IntervalSchedule.objects.create(every=count, period=period)
            # By name, so that one whose task was changed by hand cannot stop a start.
            PeriodicTask.objects.get_or_create(
                name=name, defaults={"task": task, "interval": interval, "description": description}
            )
