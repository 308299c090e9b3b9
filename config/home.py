"""The data folder."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import platformdirs


def data_folder(configured: str) -> Path:
    return Path(configured or platformdirs.user_data_dir("tocsin")).expanduser().resolve()


def stored_secret(path: Path, generate: Callable[[], str]) -> str:
    """Read a secret, making it first if need be. Processes that start together get the same one."""
    if not path.exists():
        with NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(generate())
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
