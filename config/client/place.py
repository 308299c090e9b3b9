"""Which installation a command acts on.

With TOCSIN_URL and TOCSIN_TOKEN set it is that server, unless that is the installation on this machine.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from socket import create_connection, gethostname
from typing import TypeVar
from urllib.parse import urlsplit

from config.client.commands import HAS_SERVER
from config.client.environment import client_settings
from config.client.failure import NO_ACCESS, CommandFailedError
from config.client.server import Server
from config.client.transport import LOOPBACK
from config.home import DEFAULT_ADDRESS, SERVED_ADDRESS, SQLITE_FILE

NAME_A_SERVER = "Set TOCSIN_URL and TOCSIN_TOKEN to a server's address and one of its tokens."
Answer = TypeVar("Answer")


def named_server() -> Server | None:
    url, token = (_setting(name) for name in ("TOCSIN_URL", "TOCSIN_TOKEN"))
    return Server(url, token) if url and token else None


def remote_server() -> Server | None:
    """The server to act on, or None for the installation on this machine."""
    server = named_server()
    return None if server is None or is_installed_here(server) else server


def chosen_server() -> Server:
    """The API to call, wherever it is."""
    return remote_server() or _local_server()


def read(ask: Callable[[Server], Answer]) -> Answer:
    """As with `chosen_server`, but a running server answers far sooner than its installation opens."""
    if server := named_server():
        try:
            return ask(server)
        except CommandFailedError as error:
            if error.exit_status != NO_ACCESS or not is_installed_here(server):
                raise
    return ask(_local_server())


def _local_server() -> Server:
    address = Server(_setting("TOCSIN_URL"), "").address
    if address and not (HAS_SERVER and _is_own_address(address, Path(_setting("TOCSIN_HOME")))):
        raise CommandFailedError(f"TOCSIN_URL is {address}, but TOCSIN_TOKEN is not set.", NO_ACCESS)
    if not HAS_SERVER:
        raise CommandFailedError(NAME_A_SERVER, NO_ACCESS)
    from config.local_api import LocalServer

    return LocalServer()


def is_installed_here(server: Server) -> bool:
    """An address alone may be a demo's or a tunnel's, and a token alone is also in a restored copy."""
    home = Path(_setting("TOCSIN_HOME"))
    if not (HAS_SERVER and _has_database(home)):
        return False
    if not (_is_own_address(server.address, home) or _is_yet_to_serve(server.address, home)):
        return False
    from config.installation import has_issued

    return has_issued(server.token)


def _has_database(home: Path) -> bool:
    if not _setting("DATABASE_URL"):
        return os.path.exists(home / SQLITE_FILE)  # noqa: PTH110 (`Path` may raise)
    # Without a key, that variable is some other program's.
    return bool(_setting("TOCSIN_ENCRYPTION_KEYS")) or os.path.exists(home / "encryption.key")  # noqa: PTH110


def _is_own_address(address: str, home: Path) -> bool:
    served = DEFAULT_ADDRESS
    with suppress(OSError):
        served = (home / SERVED_ADDRESS).read_text()
    if address.lower() in (served.lower(), _setting("TOCSIN_BASE_URL").rstrip("/").lower()):
        return True
    with suppress(ValueError):
        parts = urlsplit(address)
        return parts.hostname in (*LOOPBACK, gethostname().lower()) and parts.port == urlsplit(served).port
    return False


def _is_yet_to_serve(address: str, home: Path) -> bool:
    """A new or restored installation has no port yet, so any free one on this machine may be meant."""
    try:
        parts = urlsplit(address)
        if parts.hostname in LOOPBACK and parts.port and not (home / SERVED_ADDRESS).exists():
            create_connection((parts.hostname, parts.port), timeout=1).close()
    except (ValueError, OSError) as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def _setting(name: str) -> str:
    return (client_settings().get(name) or "").strip()
