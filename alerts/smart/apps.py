from datetime import timedelta

from django.apps import AppConfig

from alerts.periodic import run_periodically


class SmartConfig(AppConfig):
    name = "alerts.smart"

    def ready(self) -> None:
        import alerts.smart.configure  # noqa: F401  (registers its signal receivers)

        run_periodically(
            self,
            "tocsin.watch_stalls",
            every=timedelta(seconds=10),
            name="Stall check",
            description="Alerts on entities whose batches have stopped.",
        )
        run_periodically(
            self,
            "tocsin.forget_batches",
            every=timedelta(hours=1),
            name="Batch clean-up",
            description="Keeps the last 30 days of each entity's batches.",
            housekeeping=True,
        )
