from django.apps import AppConfig


class ExplainConfig(AppConfig):
    name = "alerts.insight.explain"

    def ready(self) -> None:
        import alerts.insight.explain.versions  # noqa: F401  (registers its signal receivers)
