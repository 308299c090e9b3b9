from django.apps import AppConfig
from django.db.backends.signals import connection_created

from config.loading import load_ninja_without_test_tools
from config.storage.write_turns import take_turns
from config.tuning import tune_postgresql

load_ninja_without_test_tools()  # after the settings, which Ninja reads, and before any other app


class ProjectConfig(AppConfig):
    name = "config"

    def ready(self) -> None:
        # Not imported by the package itself, which the client commands load too.
        import config.celery  # noqa: F401

        connection_created.connect(tune_postgresql)
        connection_created.connect(take_turns)
