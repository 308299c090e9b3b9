from datetime import timedelta

from django.apps import AppConfig

from alerts.periodic import run_periodically


class EscalationConfig(AppConfig):
    name = "alerts.escalation"

    def ready(self) -> None:
        import alerts.escalation.configure  # noqa: F401  (registers its signal receivers)

        run_periodically(
            self,
            "tocsin.escalate",
            every=timedelta(seconds=10),
            name="Escalation",
            description="Reminds of alerts that nobody has acknowledged, and tells the next people.",
        )
