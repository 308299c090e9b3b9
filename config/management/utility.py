import sys
from importlib.metadata import version

from django.conf import settings
from django.core.management import (
    BaseCommand,
    CommandError,
    ManagementUtility,
)
from django.db import OperationalError, ProgrammingError
from django.db.migrations.exceptions import MigrationSchemaMissing

from alerts.accounts.audit.actor import acting_as
from config.client.commands import COMMANDS

# Django's own commands that write to the database.
_GUARDED = ("migrate", "createsuperuser", "changepassword", "loaddata")


class Utility(ManagementUtility):
    """Django's command runner, with Tocsin's commands first in its help."""

    def execute(self) -> None:
        if self.argv[1:] in (["--version"], ["version"]):
            print(version("tocsin"))
            return
        try:
            with acting_as(" ".join(["command", *self.argv[1:2]])):
                super().execute()
        except MigrationSchemaMissing as error:
            if not isinstance(error.__context__, ProgrammingError):
                raise
            cause = str(error.__context__).splitlines()[0]
            sys.exit(f"Cannot create tables: {cause}. Make the user in DATABASE_URL the database's owner.")

    def fetch_command(self, subcommand: str) -> BaseCommand:
        command = super().fetch_command(subcommand)
        if subcommand in _GUARDED and not {"help", "--help", "-h"} & set(self.argv):
            # These need Django set up.
            from config.storage.keys import refuse_wrong_key
            from config.storage.schema import DatabaseSchema, database_place

            if subcommand in ("createsuperuser", "changepassword") and not settings.PASSWORDS:
                sys.exit("No password works while TOCSIN_PASSWORDS is off.")
            try:
                schema = DatabaseSchema()
                schema.refuse_newer()
                if subcommand == "migrate" and not schema.applied:
                    print(f"Making a new installation in {database_place()}.", file=sys.stderr)
                if subcommand != "migrate":  # it reads no secret, and must work when the key is lost
                    refuse_wrong_key()
            except (CommandError, OperationalError) as error:
                sys.exit(str(error))
        return command

    def main_help_text(self, commands_only: bool = False) -> str:
        if commands_only:
            return super().main_help_text(commands_only)
        summaries = {name: command.summary for name, command in COMMANDS.items()}
        return "\n".join(
            [
                "Usage: tocsin COMMAND [--help]\n",
                *(f"  {name:<16}{summary}" for name, summary in sorted(summaries.items())),
                "\nDjango's own commands work too; `tocsin help --commands` lists them all.",
            ]
        )
