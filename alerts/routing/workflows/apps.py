from django.apps import AppConfig


class WorkflowsConfig(AppConfig):
    name = "alerts.routing.workflows"
    label = "subscriptions"

    def ready(self) -> None:
        import alerts.routing.workflows.subscriptions  # noqa: F401  (registers its signal receiver)
