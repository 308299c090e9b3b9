from django.apps import AppConfig


class WorkflowsConfig(AppConfig):
    name = "alerts.workflows"

    def ready(self) -> None:
        import alerts.workflows.subscriptions  # noqa: F401  (registers its signal receiver)
