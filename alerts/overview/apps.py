from datetime import timedelta

from django.apps import AppConfig

from alerts.periodic import run_periodically


class OverviewConfig(AppConfig):
    name = "alerts.overview"

    def ready(self) -> None:
        run_periodically(
            self,
            "tocsin.tally",
            every=timedelta(minutes=5),
            name="Overview figures",
            description="Counts a large installation's recent alerts and attempts for the Overview page.",
            housekeeping=True,
        )
