from django.apps import AppConfig


class TablesConfig(AppConfig):
    name = "alerts.detection.tables"

    def ready(self) -> None:
        import alerts.detection.tables.configure  # noqa: F401  (registers its signal receiver)
