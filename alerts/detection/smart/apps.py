from django.apps import AppConfig


class SmartConfig(AppConfig):
    name = "alerts.detection.smart"

    def ready(self) -> None:
        import alerts.detection.smart.configure  # noqa: F401  (registers its signal receivers)
