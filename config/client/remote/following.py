"""Following long work on a server, whose answer comes a line at a time."""

from __future__ import annotations

from collections.abc import Mapping

from config.client.failure import NO_ACCESS, CommandFailedError
from config.client.remote.terminal import OwnTerminal
from config.client.server import Server


def follow(
    server: Server,
    route: str,
    if_cut_short: str,
    zipped: bytes = b"",
    query: Mapping[str, object] | None = None,
) -> None:
    """Print what the work says. Raises `CommandFailedError` unless it is known to have ended well."""
    with OwnTerminal() as terminal:
        try:
            for event in server.events(route, zipped, query):
                if event.get("exit"):
                    raise CommandFailedError(event["error"], event["exit"])
                if "exit" in event:
                    return
                if "out" in event:
                    terminal.out(event["out"])
                elif "err" in event:
                    terminal.err(event["err"])
                elif "progress" in event:
                    terminal.progress(event["progress"], event["share"])
        except KeyboardInterrupt:
            raise CommandFailedError(f"Interrupted. {if_cut_short}") from None
    raise CommandFailedError(f"The connection to {server.address} was lost. {if_cut_short}", NO_ACCESS)
