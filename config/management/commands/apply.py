import os
import sys
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from config.configuration.applying import apply
from config.configuration.document import MAX_BYTES
from config.configuration.problems import ConfigurationError
from config.configuration.session import MAX_PROBLEMS, Outcome
from config.management.base import DatabaseCommand

_SIGNS = {"created": "+", "changed": "~", "deleted": "-"}


class Command(DatabaseCommand):
    help = "Make the configuration match a YAML file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="the YAML file, or - for standard input")
        parser.add_argument("--dry-run", action="store_true", help="print the changes and make none")
        parser.add_argument(
            "--prune", action="store_true", help="in each section of the file, delete what it does not list"
        )

    def handle(self, *args: Any, file: str, dry_run: bool, prune: bool, **options: Any) -> None:
        try:
            with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
                content = stream.read(MAX_BYTES + 1)
        except OSError as error:
            raise CommandError(f"Cannot read {file}: {error.strerror}") from None
        try:
            outcome = apply(content, os.environ, dry_run=dry_run, prune=prune)
        except ConfigurationError as refusal:
            lines = [f"{file}, line {line}: {message}" for line, message in refusal.problems[:MAX_PROBLEMS]]
            more = ["There may be more."] if len(lines) == MAX_PROBLEMS else []
            raise CommandError("\n".join(["Nothing was changed.", *lines, *more])) from None
        self.stdout.write("\n".join([*_changes(outcome), *outcome.notes, _summary(outcome, dry_run)]))


def _changes(outcome: Outcome) -> list[str]:
    lines = []
    for (verb, noun, name), details in outcome.changes.items():
        lines += [f"{_SIGNS[verb]} {noun} {name}", *(f"    {detail}" for detail in details)]
    return lines


def _summary(outcome: Outcome, dry_run: bool) -> str:
    counts = Counter(change.verb for change in outcome.changes)
    if not counts:
        return "No changes."
    if dry_run:
        return f"Dry run: {', '.join(f'{counts[verb]:,} to be {verb}' for verb in _SIGNS if counts[verb])}."
    return ", ".join(f"{counts[verb]:,} {verb}" for verb in _SIGNS if counts[verb]) + "."
