from contextlib import ExitStack
from typing import Any

from django.core.management.commands import migrate
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models.signals import pre_migrate

from config.storage.upgrade_progress import UpgradeProgress


class Command(migrate.Command):
    """Django's, but an upgrade shows its progress, whoever started it and at any verbosity."""

    help = "Create the database's tables, or upgrade them to this release."
    _progress: UpgradeProgress | None = None

    def handle(self, *args: Any, **options: Any) -> None:
        with ExitStack() as self._stack:
            pre_migrate.connect(self._note_plan)
            self._stack.callback(pre_migrate.disconnect, self._note_plan)
            super().handle(*args, **options)

    def _note_plan(self, plan: list[tuple[Any, bool]], **_: Any) -> None:
        """Called once for each app."""
        steps = sum(not backwards for _, backwards in plan)
        if steps and not self._progress and MigrationRecorder(connection).applied_migrations():
            self._progress = UpgradeProgress(steps)
            self._stack.enter_context(self._progress.shown())

    def migration_progress_callback(self, action: str, migration: Any = None, fake: bool = False) -> None:
        if not self._progress:
            super().migration_progress_callback(action, migration, fake)
        elif action == "apply_start":
            self._progress.begin_step(str(migration))
