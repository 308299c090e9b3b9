import logging
from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created

from config.environment import unknown_names
from config.storage.files import protect_database_files
from config.storage.reopening import reopen_if_read_only
from config.storage.write_turns import take_turns
from config.tuning import switch_threads_often, tune_postgresql

logger = logging.getLogger(__name__)


class ProjectConfig(AppConfig):
    name = "config"

    def ready(self) -> None:
        # Not imported by the package itself, which the client commands load too.
        import config.celery  # noqa: F401
        from alerts.facts.catalog.identity import workflows_seen

        switch_threads_often()
        workflows_seen.connect(_welcome)
        connection_created.connect(tune_postgresql)
        connection_created.connect(take_turns)
        connection_created.connect(reopen_if_read_only)
        connection_created.connect(protect_database_files)
        for unknown in unknown_names():
            if unknown.nearest:
                logger.warning("%s", unknown)


def _welcome(newcomers: list[Any], **_: Any) -> None:
    """The file's machinery is slow to import, and most installations have no pattern."""
    from alerts.routing.workflows.models import WorkflowPattern

    if WorkflowPattern.objects.exists():
        from config.file.newcomers import welcome

        welcome(newcomers)
