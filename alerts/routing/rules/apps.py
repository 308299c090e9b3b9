from django.apps import AppConfig


class RulesConfig(AppConfig):
    name = "alerts.routing.rules"

    def ready(self) -> None:
        import alerts.routing.rules.changes
        import alerts.routing.rules.renames  # noqa: F401  (registers its signal receivers)
