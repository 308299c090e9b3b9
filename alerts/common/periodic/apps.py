from django.apps import AppConfig
from django.db.models.signals import post_migrate


class PeriodicConfig(AppConfig):
    name = "alerts.common.periodic"

    def ready(self) -> None:
        from alerts.common.periodic.built_in import create_missing_tasks

        post_migrate.connect(create_missing_tasks, sender=self)
