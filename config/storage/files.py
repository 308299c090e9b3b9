import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from django.conf import settings

from config.home import give_to_owner


@contextmanager
def private_file(path: Path) -> Iterator[BinaryIO]:
    """A file that only its owner can read, and that takes its name only once it is whole."""
    with TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(0o600)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.resolve().is_relative_to(settings.HOME):
            give_to_owner(draft, of=path)  # the file that it replaces, if there is one
            give_to_owner(draft, of=settings.HOME)
        draft.replace(path)


def protect_database_files(connection: Any, **_: Any) -> None:
    """SQLite makes its files on connecting, for whoever connects, and readable by every user of the host."""
    if connection.vendor == "sqlite":
        name = connection.settings_dict["NAME"]
        for path in (Path(f"{name}{ending}") for ending in ("", "-wal", "-shm")):
            give_to_owner(path, of=path.parent)
            with suppress(OSError):  # it is in memory, or another user's
                if (mode := path.stat().st_mode) & stat.S_IRWXO:
                    path.chmod(mode & ~stat.S_IRWXO)
