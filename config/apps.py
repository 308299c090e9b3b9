from django.apps import AppConfig


class ProjectConfig(AppConfig):
    name = "config"

    def ready(self) -> None:
        # Not imported by the package itself, which the client commands load too.
        import config.celery  # noqa: F401
