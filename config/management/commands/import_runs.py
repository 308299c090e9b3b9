import os
from argparse import ArgumentParser
from tempfile import TemporaryFile, gettempdir
from typing import Any

from django.core.management import CommandError
from django.db import DatabaseError
from django.template.defaultfilters import pluralize
from tqdm import tqdm

from alerts.intake.files import FileError, Options, add_arguments, read_runs
from alerts.intake.files.columns import Meanings, add_meanings
from alerts.intake.files.importing import Import
from config.management.base import DatabaseCommand


class Command(DatabaseCommand):
    help = "Load runs from a CSV or JSON Lines file into the local database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file")
        parser.add_argument(
            "--environment",
            default=os.environ.get("TOCSIN_ENVIRONMENT", ""),
            help="of the rows that name none (default: TOCSIN_ENVIRONMENT, or production)",
        )
        add_arguments(parser)
        add_meanings(parser)

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        meanings = Meanings(dict(options["column"] or ()), dict(options["status"] or ()))
        with TemporaryFile() as spool:
            job = Import(spool)
            try:
                self._check(job, file, Options.from_arguments(options), meanings, options["environment"])
            except (FileError, KeyboardInterrupt) as error:
                raise CommandError(f"{str(error) or 'Interrupted'}. Nothing was stored.") from None
            except OSError as error:
                cause = f"{error.strerror}; the checked rows wait in {gettempdir()} (TMPDIR)"
                raise CommandError(f"{cause}. Nothing was stored.") from None
            try:
                with _bar("Storing", job.rows) as bar:
                    job.store(bar.update)
            except (DatabaseError, KeyboardInterrupt) as error:
                raise CommandError(
                    f"{str(error) or 'Interrupted'}\n"
                    f"At least {job.stored:,} of {job.rows:,} rows were stored. "
                    "Import the file again for the rest; nothing is stored twice."
                ) from None
        if job.ended_at_start:
            self._remark(f"{_runs(job.ended_at_start)} over a day old had no end, and took the start as one.")
        if job.ended_now:
            self._remark(f"{_runs(job.ended_now)} had no time at all, and took the present as the end.")
        self.stdout.write(f"Imported {_runs(job.rows)} from {file}.")

    def _check(self, job: Import, file: str, options: Options, meanings: Meanings, environment: str) -> None:
        with _bar("Checking", 1) as bar:
            records = read_runs(
                file, options, meanings, progress=lambda share: bar.update(share - bar.n), remark=self._remark
            )
            if environment:
                records = ((line, {"environment": environment} | run) for line, run in records)
            job.check(file, records)

    def _remark(self, text: str) -> None:
        with tqdm.external_write_mode():
            self.stderr.write(text, style_func=str)


def _bar(title: str, total: int) -> tqdm:
    """Shown on a terminal only."""
    return tqdm(
        desc=title, total=total, disable=None, leave=False, bar_format="{l_bar}{bar}| {remaining} left"
    )


def _runs(count: int) -> str:
    return f"{count:,} run{pluralize(count)}"
