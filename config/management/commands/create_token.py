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

    def handle(self, *args: Any, name: str, role: str, **options: Any) -> None:
        token = Token(name=name, role=role)
        secret = token.generate_secret()
        try:
            token.full_clean()
        except ValidationError as error:
            raise CommandError(f"name: {' '.join(error.messages)}") from error
        token.save()
        if self.stdout.isatty():
            self.stdout.write(f'The {role} token "{name}", which will not be shown again:')
        self.stdout.write(secret)
