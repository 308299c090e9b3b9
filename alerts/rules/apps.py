from django.apps import AppConfig


class RulesConfig(AppConfig):
    name = "alerts.rules"

    def ready(self) -> None:
        import alerts.rules.renames  # noqa: F401  (registers its signal receivers)
