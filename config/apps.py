from django.apps import AppConfig
from django.db.backends.signals import connection_created

from config.storage.write_turns import take_turns
from config.tuning import tune_postgresql


class ProjectConfig(AppConfig):
    name = "config"

    def ready(self) -> None:
        # Not imported by the package itself, which the client commands load too.
        import config.celery  # noqa: F401

        connection_created.connect(tune_postgresql)
        connection_created.connect(take_turns)
