from django.apps import AppConfig


class InboxConfig(AppConfig):
    name = "alerts.inbox"

    def ready(self) -> None:
        import alerts.inbox.mutes  # noqa: F401  (registers its signal receivers)
