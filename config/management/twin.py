import sys
from typing import Any

from django.core.management import CommandError

from config.client.failure import CommandFailedError
from config.client.remote.terminal import OwnTerminal, acting_on
from config.management.base import DatabaseCommand
from config.storage.schema import database_place


class TwinCommand(DatabaseCommand):
    """A command with a twin in `config.client.remote`. Both do their work by `config.operations`."""

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except CommandFailedError as error:
            failure = CommandError(str(error), returncode=error.exit_status)
        except CommandError as error:
            failure = error
        if not self._called_from_command_line:  # type: ignore[attr-defined]
            raise failure
        self._remark(str(failure))  # as its twin does; Django would put the exception's name first
        sys.exit(failure.returncode)

    def announce(self) -> None:
        self._remark(acting_on(database_place()))

    def terminal(self) -> OwnTerminal:
        return OwnTerminal(self.stdout.write, self._remark)

    def _remark(self, text: str) -> None:
        self.stderr.write(text, style_func=str)
