import sys
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import OperationalError, connection
from filelock import FileLock

from config.home import give_to_owner
from config.installation import refuse_new_installation
from config.storage.keys import claim_key, refuse_wrong_key
from config.storage.schema import DatabaseSchema, database_place


class DatabaseCommand(BaseCommand):
    """A command that works on a fresh data folder, before or beside `serve`."""

    requires_system_checks: Any = []
    # A shared database is migrated only on purpose: other machines may still run the older release.
    migrates_shared_database = False
    installs_on_purpose = False
    needs_database = True
    needs_key = True
    has_migrated = False

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            if self.needs_database:
                self.prepare_database()
        except OperationalError as error:
            raise CommandError(f"Cannot open the database: {error}") from error
        return super().execute(*args, **options)

    def prepare_database(self) -> None:
        lock = settings.HOME / "migrate.lock"
        with FileLock(lock):
            give_to_owner(lock, of=settings.HOME)
            schema = DatabaseSchema()
            schema.refuse_newer()
            is_new = not schema.applied
            if is_new and not self.installs_on_purpose:
                refuse_new_installation(database_place())
            if schema.is_behind:
                if connection.vendor != "sqlite" and schema.applied and not self.migrates_shared_database:
                    raise CommandError("The database is from an older release. Run `tocsin migrate` first.")
                if self.needs_key:
                    refuse_wrong_key()
                self.has_migrated = True
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
            if self.needs_key:
                claim_key()
        if is_new:
            with suppress(OSError):  # our output may be a file on a full disk
                print(f"Made a new installation in {database_place()}.", file=sys.stderr)
