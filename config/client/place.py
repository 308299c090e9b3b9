"""Which installation a command acts on.

With TOCSIN_URL and TOCSIN_TOKEN set it is that server, unless that is the installation on this machine.
"""

from __future__ import annotations

import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from socket import gethostname
from urllib.parse import urlsplit

from config.client.environment import client_settings
from config.client.server import Server
from config.client.transport import LOOPBACK
from config.home import DEFAULT_ADDRESS, SERVED_ADDRESS, SQLITE_FILE

# The client that is packed apart has none of the server's modules.
HAS_SERVER = find_spec("..installation", __package__) is not None


def named_server() -> Server | None:
    url, token = (_setting(name) for name in ("TOCSIN_URL", "TOCSIN_TOKEN"))
    return Server(url, token) if url and token else None


def remote_server() -> Server | None:
    """The server to act on, or None for the installation on this machine."""
    server = named_server()
    return None if server is None or is_installed_here(server) else server


def is_installed_here(server: Server) -> bool:
    """An address alone may be a demo's or a tunnel's, and a token alone is also in a restored copy."""
    home = Path(_setting("TOCSIN_HOME"))
    if not (HAS_SERVER and _has_database(home) and _is_own_address(server.address, home)):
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


def _setting(name: str) -> str:
    return (client_settings().get(name) or "").strip()
