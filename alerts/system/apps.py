from datetime import timedelta

from django.apps import AppConfig

from alerts.periodic import run_periodically


class SystemConfig(AppConfig):
    name = "alerts.system"

    def ready(self) -> None:
        run_periodically(
            self,
            "tocsin.heartbeat",
            every=timedelta(minutes=1),
            name="Outside heartbeat",
            description="Calls TOCSIN_HEARTBEAT_URL, if it is set, while all of Tocsin is working.",
            housekeeping=True,
        )
