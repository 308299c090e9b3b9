"""`import_runs`, from a file on this machine or one that a client has sent."""

import gzip
import zlib
from argparse import ArgumentError, ArgumentParser
from collections.abc import Mapping
from io import BytesIO
from tempfile import NamedTemporaryFile, TemporaryFile, gettempdir
from threading import Lock
from typing import IO, Any

from django.core.management import CommandError
from django.db import DatabaseError
from django.template.defaultfilters import pluralize

from alerts.facts.catalog.reporter import NO_TOKEN, OutsideLimitsError, Reporter
from alerts.intake.files import FileError, Options, add_arguments, read_runs
from alerts.intake.files.columns import Meanings, add_meanings
from alerts.intake.files.importing import Import
from config.client.remote.import_runs import LARGEST_FILE, TABLE_OPTIONS, too_large
from config.operations.terminal import Terminal

_one_upload = Lock()  # an import keeps a process busy, and that must go on taking reports


def import_runs(
    terminal: Terminal, path: str, options: Mapping[str, Any], reporter: Reporter = NO_TOKEN
) -> None:
    """`options` are as typed. Their `file` is only what messages call the file at `path`."""
    name, (table, meanings) = options["file"], _read_options(options)
    with TemporaryFile() as spool:
        job = Import(spool, reporter)
        try:
            terminal.progress("Checking", 0)
            records = read_runs(
                path,
                table,
                meanings,
                name=name,
                progress=lambda share: terminal.progress("Checking", share),
                remark=terminal.err,
            )
            if environment := options["environment"]:
                records = ((line, {"environment": environment} | run) for line, run in records)
            job.check(name, records)
        except (FileError, OutsideLimitsError, KeyboardInterrupt) as error:
            raise CommandError(f"{str(error) or 'Interrupted'}. Nothing was stored.") from None
        except OSError as error:
            raise _no_room(error) from None
        try:
            job.store(lambda _: terminal.progress("Storing", job.stored / job.rows))
        except (DatabaseError, KeyboardInterrupt) as error:
            raise CommandError(
                f"{str(error) or 'Interrupted'}\n"
                f"At least {job.stored:,} of {job.rows:,} rows were stored. "
                "Import the file again for the rest; nothing is stored twice."
            ) from None
    if job.ended_at_start:
        terminal.err(f"{_runs(job.ended_at_start)} over a day old had no end, and took the start as one.")
    if job.ended_now:
        terminal.err(f"{_runs(job.ended_now)} had no time at all, and took the present as the end.")
    terminal.out(f"Imported {_runs(job.rows)} from {name}.")


def import_upload(
    terminal: Terminal, body: bytes, is_zipped: bool, options: Mapping[str, Any], reporter: Reporter
) -> None:
    if not _one_upload.acquire(blocking=False):
        raise CommandError("The server is busy with another import. Nothing was stored.")
    try:
        with NamedTemporaryFile() as copy:
            try:
                _copy(gzip.GzipFile(fileobj=BytesIO(body)) if is_zipped else BytesIO(body), copy, options)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise CommandError(f"The body is not valid gzip: {error}. Nothing was stored.") from None
            except OSError as error:
                raise _no_room(error) from None
            import_runs(terminal, copy.name, options, reporter)
    finally:
        _one_upload.release()


def _copy(source: gzip.GzipFile | BytesIO, copy: IO[bytes], options: Mapping[str, Any]) -> None:
    while block := source.read(2**20):
        if copy.tell() + len(block) > LARGEST_FILE:
            raise CommandError(too_large(options["file"]))
        copy.write(block)
    copy.flush()


def _read_options(given: Mapping[str, Any]) -> tuple[Options, Meanings]:
    """A client cannot judge them: it knows neither the fields nor, it may be, the time zones."""
    parser = ArgumentParser(add_help=False, exit_on_error=False)
    add_arguments(parser)
    add_meanings(parser)
    typed = [
        f"--{name.replace('_', '-')}={value}"
        for name in TABLE_OPTIONS
        if given[name] is not None
        for value in (given[name] if isinstance(given[name], list) else [given[name]])
    ]
    try:
        parsed = vars(parser.parse_args(typed))
    except ArgumentError as error:
        raise CommandError(str(error), returncode=2) from None
    meanings = Meanings(dict(parsed["column"] or ()), dict(parsed["status"] or ()))
    return Options.from_arguments(parsed), meanings


def _no_room(error: OSError) -> CommandError:
    return CommandError(
        f"{error.strerror}; the checked rows wait in {gettempdir()} (TMPDIR). Nothing was stored."
    )


def _runs(count: int) -> str:
    return f"{count:,} run{pluralize(count)}"
