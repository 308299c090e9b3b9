from django.apps import AppConfig


class HandoversConfig(AppConfig):
    name = "alerts.routing.handovers"

    def ready(self) -> None:
        import alerts.routing.handovers.feeds  # noqa: F401  (registers its signal receiver)
