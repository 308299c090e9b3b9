from django.apps import AppConfig


class SourcesConfig(AppConfig):
    name = "alerts.intake.sources"

    def ready(self) -> None:
        import alerts.intake.sources.changes  # noqa: F401  (registers its signal receivers)
