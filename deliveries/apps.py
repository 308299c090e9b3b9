from django.apps import AppConfig


class DeliveriesConfig(AppConfig):
    name = "deliveries"

    def ready(self) -> None:
        import deliveries.outbox  # noqa: F401  (registers its signal receivers and the `among` lookup)
