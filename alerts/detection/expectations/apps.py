from django.apps import AppConfig


class ExpectationsConfig(AppConfig):
    name = "alerts.detection.expectations"

    def ready(self) -> None:
        import alerts.detection.expectations.configure  # noqa: F401  (registers its signal receiver)
