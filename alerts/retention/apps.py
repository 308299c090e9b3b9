from datetime import timedelta

from django.apps import AppConfig

from alerts.periodic import run_periodically


class RetentionConfig(AppConfig):
    name = "alerts.retention"

    def ready(self) -> None:
        run_periodically(
            self,
            "tocsin.prune",
            every=timedelta(hours=1),
            name="Retention",
            description="Deletes finished history that is older than TOCSIN_KEEP_HISTORY_DAYS.",
            housekeeping=True,
        )
