import sys
from difflib import get_close_matches

from django.conf import settings
from django.core.management import (
    BaseCommand,
    CommandError,
    ManagementUtility,
    get_commands,
)
from django.db import OperationalError, ProgrammingError
from django.db.migrations.exceptions import MigrationSchemaMissing

from alerts.accounts.audit.actor import acting_as
from config.client.commands import COMMANDS, overview

# Django's own commands that write to the database.
_GUARDED = ("migrate", "createsuperuser", "changepassword", "loaddata")
_DJANGOS_OPTIONS = {
    *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback"),
    *("--no-color", "--force-color", "--skip-checks"),
}


class Utility(ManagementUtility):
    """Django's command runner, with Tocsin's help and its guards."""

    def execute(self) -> None:
        try:
            with acting_as(" ".join(["command", *self.argv[1:2]])):
                super().execute()
        except MigrationSchemaMissing as error:
            if not isinstance(error.__context__, ProgrammingError):
                raise
            cause = str(error.__context__).splitlines()[0]
            sys.exit(f"Cannot create tables: {cause}. Make the user in DATABASE_URL the database's owner.")

    def fetch_command(self, subcommand: str) -> BaseCommand:
        if settings.configured and subcommand not in get_commands():  # else Django says which setting is bad
            nearest = get_close_matches(subcommand, COMMANDS, n=1)
            question = f" Did you mean {nearest[0]}?" if nearest else ""
            sys.exit(f"Unknown command: {subcommand!r}.{question} `tocsin --help` lists them.")
        command = super().fetch_command(subcommand)
        command.suppressed_base_arguments = _DJANGOS_OPTIONS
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
        if not commands_only:
            return overview()
        return "\n".join(sorted({*get_commands(), *COMMANDS}))
