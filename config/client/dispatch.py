"""Starting a command that needs no Django. `main` is the whole program of the client that is packed apart."""

from __future__ import annotations

import os
import sys
from importlib import import_module

from config.client.commands import COMMANDS, HAS_SERVER, PACKAGE, Command, overview
from config.client.failure import NO_ACCESS, WRONG_USAGE, CommandFailedError
from config.client.terminal import plain, prepare_streams

_HELP = ("help", "--help", "-h")
_INTERRUPTED, _READER_LEFT = 130, 141  # as shells count SIGINT and SIGPIPE


def main() -> None:
    sys.exit(run_if_client_command(sys.argv[1:]))


def run_if_client_command(arguments: list[str]) -> int | None:
    """The exit status, or None if the command is for Django and the installation on this machine."""
    prepare_streams()
    try:
        status = _run(*(arguments or ["help"]))
        if sys.stdout is not None:
            sys.stdout.flush()
    except CommandFailedError as error:
        print(*map(plain, str(error).split("\n")), sep="\n", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _READER_LEFT
    return status


def _run(name: str, *arguments: str) -> int | None:
    if name in _HELP and not arguments:
        print(overview())
        return 0
    if name in _HELP and arguments[0] in COMMANDS:
        name, arguments = arguments[0], ("--help",)
    if name in ("--version", "version"):
        from importlib.metadata import version

        print(version("tocsin" if HAS_SERVER else "tocsin-client"))
        return 0
    command = COMMANDS.get(name)
    if not HAS_SERVER and not (command and command.is_in_client):
        fault = "is run on the server's own machine" if command else "is no command of the client"
        raise CommandFailedError(
            f"`{name}` {fault}. `tocsin --help` lists those that work here.", WRONG_USAGE
        )
    return _start(command, list(arguments)) if command and command.module else None


def _start(command: Command, arguments: list[str]) -> int | None:
    module = f"{PACKAGE}.{command.module}"
    if not command.only_remote:
        return int(getattr(import_module(module), command.function)(arguments))
    from config.client.place import NAME_A_SERVER, remote_server

    if server := remote_server():
        return int(import_module(module).main(arguments, server))
    if HAS_SERVER:
        return None
    import_module(module).parser().parse_args(arguments)  # `--help` needs no server
    raise CommandFailedError(NAME_A_SERVER, NO_ACCESS)
