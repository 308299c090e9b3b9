import os
import sys
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.utils import timezone

from alerts.insight.backtest.history import History, TooMuchHistoryError
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.report import compare, in_lines
from config.file.applying import apply
from config.file.document import MAX_BYTES
from config.file.problems import ConfigurationError
from config.file.session import MAX_PROBLEMS, Applied
from config.management.base import DatabaseCommand

_SIGNS = {"created": "+", "changed": "~", "deleted": "-"}


class Command(DatabaseCommand):
    help = "Make the configuration match a YAML file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="the YAML file, or - for standard input")
        parser.add_argument(
            "--dry-run", action="store_true", help="print the changes and their backtest, and make none"
        )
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
            outcome = _try(content, prune) if dry_run else apply(content, os.environ, prune=prune)
        except ConfigurationError as refusal:
            lines = [f"{file}, line {line}: {message}" for line, message in refusal.problems[:MAX_PROBLEMS]]
            more = ["There may be more."] if len(lines) == MAX_PROBLEMS else []
            raise CommandError("\n".join(["Nothing was changed.", *lines, *more])) from None
        self.stdout.write("\n".join([*_changes(outcome), *outcome.notes, _summary(outcome, dry_run)]))


def _try(content: bytes, prune: bool) -> Applied:
    """Only the plan is made under `apply`'s locks. History is sorted before, and replayed after."""
    try:
        history = History(timezone.now())
    except TooMuchHistoryError as refusal:
        outcome = apply(content, os.environ, dry_run=True, prune=prune)
        outcome.notes.append(str(refusal))
        return outcome
    plans: list[Plan] = []
    outcome = apply(content, os.environ, dry_run=True, prune=prune, look=lambda: plans.append(Plan(history)))
    if outcome.changes and history.sorts:
        outcome.notes.extend(in_lines(compare(history, Plan(history), plans[0])))
    return outcome


def _changes(outcome: Applied) -> list[str]:
    lines = []
    for (verb, noun, name), details in outcome.changes.items():
        lines += [f"{_SIGNS[verb]} {noun} {name}", *(f"    {detail}" for detail in details)]
    return lines


def _summary(outcome: Applied, dry_run: bool) -> str:
    counts = Counter(change.verb for change in outcome.changes)
    if not counts:
        return "No changes."
    if dry_run:
        return f"Dry run: {', '.join(f'{counts[verb]:,} to be {verb}' for verb in _SIGNS if counts[verb])}."
    return ", ".join(f"{counts[verb]:,} {verb}" for verb in _SIGNS if counts[verb]) + "."
