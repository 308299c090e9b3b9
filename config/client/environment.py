"""A client's settings. The `.env` files are not exported, so a wrapped job sees none of their secrets."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from dotenv import dotenv_values

from config.home import ENV_FILE, data_folder


def client_settings() -> dict[str, str | None]:
    """The environment wins over this folder's `.env`, and that over the data folder's."""
    logging.getLogger("dotenv").setLevel(logging.ERROR)  # lines that it cannot parse are not ours
    settings = {**_read(Path(ENV_FILE)), **os.environ}
    home = data_folder((settings.get("TOCSIN_HOME") or "").strip())
    return {**_read(home / ENV_FILE), **settings, "TOCSIN_HOME": str(home)}


def environment_field(given: str | None) -> dict[str, str]:
    """A report's `environment`, from `--environment` or else the variable."""
    name = (given or "").strip() or (client_settings().get("TOCSIN_ENVIRONMENT") or "").strip()
    return {"environment": name} if name else {}


def _read(file: Path) -> dict[str, str | None]:
    with suppress(OSError, ValueError):  # the job's own `.env` may be unreadable to us
        if file.is_file():
            return dotenv_values(file, interpolate=False, encoding="utf-8-sig")
    return {}
