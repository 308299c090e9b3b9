"""A client's settings. The `.env` files are not exported, so a wrapped job sees none of their secrets."""

import os
import re
from contextlib import suppress
from pathlib import Path

from config.home import ENV_FILE, data_folder

# A line that is no setting is passed over, since the file may be the job's own.
_SETTING = r"""(?mx) ^[ \t]* (?:export[ \t]+)? (?P<name>[^\s=\#]+) [ \t]*=
    (?: [ \t]* (?P<quote>['"]) (?P<quoted>(?:\\[\s\S]|(?!(?P=quote))[^\\])*) (?P=quote) [ \t]* (?:\#.*)?
      | (?![ \t]*['"]) (?P<bare>.*) ) $"""
_ESCAPES = {
    "'": {"\\": "\\", "'": "'"},
    '"': {
        "\\": "\\",
        "'": "'",
        '"': '"',
        "a": "\a",
        "b": "\b",
        "f": "\f",
        "n": "\n",
        "r": "\r",
        "t": "\t",
        "v": "\v",
    },
}


def client_settings() -> dict[str, str]:
    """The environment wins over this folder's `.env`, and that over the data folder's."""
    settings = {**_read(Path(ENV_FILE)), **os.environ}
    home = data_folder((settings.get("TOCSIN_HOME") or "").strip())
    return {**_read(home / ENV_FILE), **settings, "TOCSIN_HOME": str(home)}


def environment_field(given: str | None) -> dict[str, str]:
    """A report's `environment`, from `--environment` or else the variable."""
    name = (given or "").strip() or (client_settings().get("TOCSIN_ENVIRONMENT") or "").strip()
    return {"environment": name} if name else {}


def _read(file: Path) -> dict[str, str]:
    with suppress(OSError, ValueError):  # the job's own `.env` may be unreadable to us
        if file.is_file():
            return {
                found["name"]: _value(found) for found in re.finditer(_SETTING, file.read_text("utf-8-sig"))
            }
    return {}


def _value(found: re.Match[str]) -> str:
    if not found["quote"]:
        return re.split(r"\s#", found["bare"], maxsplit=1)[0].strip()
    escapes = _ESCAPES[found["quote"]]
    return re.sub(r"\\(.)", lambda escape: escapes.get(escape[1], escape[0]), found["quoted"])
