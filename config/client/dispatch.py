"""Starting a command that needs no Django."""

from __future__ import annotations

import sys
from importlib import import_module

from config.client.commands import COMMANDS
from config.client.failure import CommandFailedError


def run_if_client_command(arguments: list[str]) -> int | None:
    """The exit status, or None if the command is for the installation on this machine."""
    command = COMMANDS.get(arguments[0]) if arguments else None
    if command is None or command.module is None:
        return None
    module = f"{__package__}.{command.module}"
    try:
        if not command.only_remote:
            return int(import_module(module).main(arguments[1:]))
        from config.client.place import remote_server

        server = remote_server()
        return int(import_module(module).main(arguments[1:], server)) if server else None
    except CommandFailedError as error:
        print(error, file=sys.stderr)
        return error.exit_status
