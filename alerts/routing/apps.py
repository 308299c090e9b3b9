from datetime import timedelta

from django.apps import AppConfig

from alerts.periodic import run_periodically

CHECK_TASK = "tocsin.check_failures"


class RoutingConfig(AppConfig):
    name = "alerts.routing"

    def ready(self) -> None:
        import alerts.routing.rerouting  # noqa: F401  (registers its signal receivers)

        run_periodically(
            self,
            CHECK_TASK,
            every=timedelta(minutes=30),
            name="Failure check",
            description="Sends the failures of the last 24 hours that nobody has heard of.",
        )
