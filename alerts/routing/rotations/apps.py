from django.apps import AppConfig


class RotationsConfig(AppConfig):
    name = "alerts.routing.rotations"

    def ready(self) -> None:
        import alerts.routing.rotations.configure  # noqa: F401  (registers its signal receivers)
