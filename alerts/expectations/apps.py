from datetime import timedelta

from django.apps import AppConfig

from alerts.periodic import run_periodically


class ExpectationsConfig(AppConfig):
    name = "alerts.expectations"

    def ready(self) -> None:
        import alerts.expectations.configure  # noqa: F401  (registers its signal receiver)

        run_periodically(
            self,
            "tocsin.watch_runs",
            every=timedelta(seconds=10),
            name="Run expectations check",
            description="Alerts on runs that did not start, or are still going past their limit.",
        )
