"""The data folder, and the files that Tocsin keeps in it."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

ENV_FILE = ".env"  # read from the current folder, and then from the data folder
SQLITE_FILE = "tocsin.sqlite3"
SERVED_ADDRESS = "served-address"
DEFAULT_ADDRESS = "http://127.0.0.1:8000"


def data_folder(configured: str) -> Path:
    return Path(configured or _usual_folder()).expanduser().resolve()


def _usual_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or "~/AppData/Local", "tocsin", "tocsin")
    chosen = os.environ.get("XDG_DATA_HOME", "").strip()
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return Path(chosen if chosen.startswith("/") else usual, "tocsin")


def stored_secret(path: Path, generate: Callable[[], str]) -> str:
    """Read a secret, making it first if need be. Processes that start together get the same one."""
    if not path.exists():
        from tempfile import NamedTemporaryFile  # slow to load, for the clients

        with NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(generate())
            draft.flush()
            os.fsync(draft.fileno())
            give_to_owner(Path(draft.name), of=path.parent)
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def give_to_owner(path: Path, *, of: Path) -> None:
    """What root makes in the service's folder must be the service's, or it could not read it."""
    if os.name != "posix" or os.geteuid() != 0:
        return
    with suppress(FileNotFoundError, PermissionError):  # root on NFS or in a container may lack the right
        owner = of.stat()
        if owner.st_uid != 0 and path.lstat().st_uid == 0:
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
