import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Any, BinaryIO, cast

from django.core.management import CommandError
from django.db import Error as DatabaseError
from django.db import connection

from alerts.facts.uptime.models import Uptime
from config.installation import WHERE_IT_IS
from config.management.base import DatabaseCommand
from config.storage.backup import write_backup
from config.storage.files import private_file
from config.storage.keys import key_place
from config.storage.schema import DatabaseSchema, database_place

_IN_MEMORY = 32 * 2**20


class Command(DatabaseCommand):
    help = "Write the whole database to one file. It is safe while Tocsin is serving."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="the file to create, or - for standard output")
        parser.add_argument("--force", action="store_true", help="even if it was never served")

    def prepare_database(self) -> None:
        """No migration, since a backup is wanted most just before one."""
        schema = DatabaseSchema()
        schema.refuse_newer()
        if not schema.applied:
            raise CommandError(f"There is no installation in {database_place()}. {WHERE_IT_IS}")

    def handle(self, *args: Any, file: str, force: bool, **options: Any) -> None:
        # The web server's heartbeat is in every backup too, so a restored installation has it.
        if not force and not Uptime.objects.exists():
            raise CommandError(
                f"The installation in {database_place()} was never served, so it is probably not the one "
                f"you mean. {WHERE_IT_IS} To back it up anyway, add --force."
            )
        if file != "-" and Path(file).exists():
            raise CommandError(f"{file} exists already. Choose another name.")
        try:
            with _standard_output() if file == "-" else private_file(Path(file)) as output:
                rows = write_backup(output)
                output.flush()
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror}") from error
        except DatabaseError as error:
            raise CommandError(f"The backup is not whole, because the database failed: {error}") from error
        print(
            f"Backed up {rows:,} rows. The encryption key is NOT in the backup, and restoring needs it: "
            f"keep a copy of {key_place()} somewhere else.",
            file=sys.stderr if file == "-" else self.stdout,
        )


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    """SQLite's log grows for as long as a backup reads, so a slow reader gets it once that is over."""
    if connection.vendor != "sqlite":
        yield sys.stdout.buffer
        return
    with SpooledTemporaryFile(_IN_MEMORY) as spool:
        try:
            yield cast(BinaryIO, spool)
        except OSError as error:
            raise CommandError(f"{error.strerror}; the backup waits in {gettempdir()} (TMPDIR).") from error
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout.buffer)
        sys.stdout.buffer.flush()
