from django.apps import AppConfig


class ExplainConfig(AppConfig):
    name = "alerts.explain"

    def ready(self) -> None:
        import alerts.explain.versions  # noqa: F401  (registers its signal receivers)
