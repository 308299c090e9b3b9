import logging

from django.apps import AppConfig
from django.db.backends.signals import connection_created

from config.environment import unknown_names
from config.storage.files import protect_database_files
from config.storage.write_turns import take_turns
from config.tuning import tune_postgresql

logger = logging.getLogger(__name__)


class ProjectConfig(AppConfig):
    name = "config"

    def ready(self) -> None:
        # Not imported by the package itself, which the client commands load too.
        import config.celery  # noqa: F401

        connection_created.connect(tune_postgresql)
        connection_created.connect(take_turns)
        connection_created.connect(protect_database_files)
        for unknown in unknown_names():
            if unknown.nearest:
                logger.warning("%s", unknown)
