from django.apps import AppConfig


class InboxConfig(AppConfig):
    name = "alerts.incidents.alerts"
    label = "inbox"

    def ready(self) -> None:
        import alerts.incidents.alerts.mutes  # noqa: F401  (registers its signal receivers)
