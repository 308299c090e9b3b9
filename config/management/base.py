from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock


class DatabaseCommand(BaseCommand):
    """A command that works on a fresh data folder, before or beside `serve`."""

    requires_system_checks: Any = []
    # A shared database is migrated only on purpose: other machines may still run the older release.
    migrates_shared_database = False

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            self.prepare_database()
        except OperationalError as error:
            raise CommandError(f"Cannot open the database: {error}") from error
        return super().execute(*args, **options)

    def prepare_database(self) -> None:
        with FileLock(settings.HOME / "migrate.lock"):
            executor = MigrationExecutor(connection)
            if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
                return
            in_use = connection.vendor != "sqlite" and executor.loader.applied_migrations
            if in_use and not self.migrates_shared_database:
                raise CommandError("The database is from an older release. Run `tocsin migrate` first.")
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
