from typing import Any

from django.apps import AppConfig
from django.db import connection
from django.db.models.signals import post_migrate

CHECK_TASK = "tocsin.check_failures"


class RoutingConfig(AppConfig):
    name = "alerts.routing"

    def ready(self) -> None:
        post_migrate.connect(_schedule_check, sender=self)


def _schedule_check(**_: Any) -> None:
    """Only if it is missing: administrators may have changed it."""
    from django_celery_beat.models import IntervalSchedule, PeriodicTask

    if PeriodicTask._meta.db_table not in connection.introspection.table_names():
        return  # only some apps were migrated
    if not PeriodicTask.objects.filter(task=CHECK_TASK).exists():
        every = IntervalSchedule.objects.filter(every=30, period=IntervalSchedule.MINUTES).first()
        PeriodicTask.objects.create(
            name="Failure check",
            task=CHECK_TASK,
            interval=every or IntervalSchedule.objects.create(every=30, period=IntervalSchedule.MINUTES),
            description="Sends the failures of the last 24 hours that nobody has heard of.",
        )
