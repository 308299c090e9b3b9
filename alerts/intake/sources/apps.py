from django.apps import AppConfig


class SourcesConfig(AppConfig):
    name = "alerts.intake.sources"

    def ready(self) -> None:
        import alerts.intake.sources.inventory  # noqa: F401  (registers its signal receivers)
