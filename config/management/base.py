from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import OperationalError, connection
from filelock import FileLock

from config.storage.keys import claim_key, refuse_wrong_key
from config.storage.schema import Schema


class DatabaseCommand(BaseCommand):
    """A command that works on a fresh data folder, before or beside `serve`."""

    requires_system_checks: Any = []
    # A shared database is migrated only on purpose: other machines may still run the older release.
    migrates_shared_database = False
    needs_key = True
    has_migrated = False

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            self.prepare_database()
        except OperationalError as error:
            raise CommandError(f"Cannot open the database: {error}") from error
        return super().execute(*args, **options)

    def prepare_database(self) -> None:
        with FileLock(settings.HOME / "migrate.lock"):
            schema = Schema()
            schema.refuse_newer()
            if schema.is_behind:
                if connection.vendor != "sqlite" and schema.applied and not self.migrates_shared_database:
                    raise CommandError("The database is from an older release. Run `tocsin migrate` first.")
                if self.needs_key:
                    refuse_wrong_key()
                self.has_migrated = True
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
            if self.needs_key:
                claim_key()
