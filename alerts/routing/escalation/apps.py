from django.apps import AppConfig


class EscalationConfig(AppConfig):
    name = "alerts.routing.escalation"

    def ready(self) -> None:
        import alerts.routing.escalation.configure  # noqa: F401  (registers its signal receivers)
