from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError
from django.db import Error as DatabaseError

from config.management.base import DatabaseCommand
from config.storage.restore import restore


class Command(DatabaseCommand):
    help = "Load a backup into an empty database, SQLite or PostgreSQL, and migrate it forward."
    needs_database = False  # the backup says which tables to build

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="a file that `tocsin backup` wrote, or - for standard input")
        parser.add_argument(
            "--lost-key", action="store_true", help="go on without the settings of channels and sources"
        )

    def handle(self, *args: Any, file: str, lost_key: bool, **options: Any) -> None:
        try:
            rows = restore(file, lost_key=lost_key)
        except DatabaseError as error:
            raise CommandError(f"The database refused the backup: {error}") from error
        self.stdout.write(
            f"Restored {rows:,} rows. Stop the old installation before you start this one, or both will send."
        )
