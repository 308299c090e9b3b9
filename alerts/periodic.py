"""Periodic tasks that exist as soon as the database does."""

from datetime import timedelta
from typing import Any

from auditlog.context import disable_auditlog
from django.apps import AppConfig
from django.db import connection
from django.db.models.signals import post_migrate


def run_periodically(app: AppConfig, task: str, *, every: timedelta, name: str, description: str) -> None:
    """Call this from the `ready` of an app with models. A task that exists is left as it was edited."""

    @disable_auditlog()  # nobody's doing, and its table may not exist yet
    def create(**_: Any) -> None:
        from django_celery_beat.models import IntervalSchedule, PeriodicTask

        if PeriodicTask._meta.db_table not in connection.introspection.table_names():
            return  # only some apps were migrated
        if PeriodicTask.objects.filter(task=task).exists():
            return
        seconds = int(every.total_seconds())
        count, period = (seconds, "seconds") if seconds % 60 else (seconds // 60, "minutes")
        interval = IntervalSchedule.objects.filter(every=count, period=period).first()
        PeriodicTask.objects.create(
            name=name,
            task=task,
            interval=interval or IntervalSchedule.objects.create(every=count, period=period),
            description=description,
        )

    post_migrate.connect(create, sender=app, weak=False, dispatch_uid=task)
