from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import CommandError

from alerts.accounts.models import Token
from alerts.accounts.roles import Role
from config.management.base import DatabaseCommand


class Command(DatabaseCommand):
    help = "Print a new API token."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="what will use it")
        parser.add_argument("--role", type=str.lower, choices=Role.values, default=Role.REPORTER.value)
        for option, limit in (("--source", "sources"), ("--name", "names")):
            text = f"it may report only these {limit}; repeat it or use commas, and * is any text"
            parser.add_argument(option, dest=limit, action="append", metavar="PATTERN", help=text)

    def handle(self, *args: Any, name: str, role: str, **options: Any) -> None:
        token = Token(
            name=name, role=role, sources=_patterns(options["sources"]), names=_patterns(options["names"])
        )
        secret = token.generate_secret()
        try:
            token.full_clean()
        except ValidationError as error:
            raise CommandError(
                f"{'name: ' * ('name' in error.message_dict)}{' '.join(error.messages)}"
            ) from error
        token.save()
        if self.stdout.isatty():
            self.stdout.write(f'The {role} token "{name}", which will not be shown again:')
        self.stdout.write(secret)


def _patterns(given: list[str] | None) -> list[str]:
    patterns = [part.strip() for value in given or () for part in value.split(",")]
    if not all(patterns):  # such as a variable that is not set, which must not mean no limit
        raise CommandError("--source and --name cannot be empty.")
    return patterns
