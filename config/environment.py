"""Where the server's settings come from, and which `TOCSIN_` names are none of them."""

import logging
import os
import re
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from django.core.exceptions import ImproperlyConfigured
from environ import Env

from config.home import ENV_FILE, data_folder

PREFIX = "TOCSIN_"
_NAME = re.compile(rf"\b{PREFIX}[A-Z0-9_]*[A-Z0-9]\b")
_ALIKE = 0.7  # difflib's ratio, without the prefix


class RecordingEnv(Env):
    """Remembers the names that it was asked for, so that no list of settings is kept by hand."""

    def __init__(self) -> None:
        super().__init__()
        self.asked: set[str] = set()

    def get_value(self, var: str, cast: Any = None, *args: Any, **kwargs: Any) -> Any:
        self.asked.add(var)
        value = os.environ.get(var, "")
        # django-environ takes any such value for a variable's name, and would drop a key that starts so.
        if value.startswith("$") and value[1:] not in os.environ:
            return self.parse_value(value, cast)
        return super().get_value(var, cast, *args, **kwargs)


env = RecordingEnv()


def _without_value(record: logging.LogRecord) -> bool:
    """django-environ quotes a line that it cannot read, such as `TOCSIN_SECRET_KEY = ...`."""
    if str(record.msg).startswith("Invalid line"):
        name = re.search(r"\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)\s*[=:]", record.getMessage())
        record.msg = (
            f"A line of {ENV_FILE} is ignored, as it does not read {name[1] if name else 'NAME'}=VALUE."
        )
        record.args = ()
    return True


logging.getLogger(Env.__module__).addFilter(_without_value)


def load_env_files() -> Path:
    """The environment wins over this folder's `.env`, and that over the data folder's. Returns the latter."""
    with suppress(OSError):  # this folder may be another user's
        if Path(ENV_FILE).is_file():
            env.read_env(ENV_FILE, encoding="utf-8-sig")
    home = data_folder(env.str("TOCSIN_HOME", ""))
    os.environ["TOCSIN_HOME"] = str(home)  # its own file cannot move it
    try:
        with (home / ENV_FILE).open(encoding="utf-8-sig") as file:
            env.read_env(file)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:  # going on without it would open another database
        raise ImproperlyConfigured(f"TOCSIN_HOME: cannot read {home / ENV_FILE}: {error.strerror}") from None
    return home


class UnknownName(NamedTuple):
    name: str
    nearest: str | None  # without one it may be the user's own, such as a variable of the configuration file

    def __str__(self) -> str:
        question = f" Did you mean {self.nearest}?" if self.nearest else ""
        return f"{self.name} is not a setting, and is ignored.{question}"


def unknown_names() -> list[UnknownName]:
    """Call it once the settings are loaded."""
    unread = {name for name in os.environ if name.upper().startswith(PREFIX)} - env.asked
    if not unread:
        return []
    known = known_names()
    return [UnknownName(name, _nearest(name, known)) for name in sorted(unread - known)]


def known_names() -> set[str]:
    """The source has those too that only a client reads, or only a feature that is switched off."""
    sources = (path.read_text(encoding="utf-8") for path in Path(__file__).parent.rglob("*.py"))
    return env.asked.union(*map(_NAME.findall, sources))


def _nearest(name: str, known: set[str]) -> str | None:
    by_ending = {candidate.removeprefix(PREFIX): candidate for candidate in known}
    matches = get_close_matches(name.upper().removeprefix(PREFIX), by_ending, n=1, cutoff=_ALIKE)
    return by_ending[matches[0]] if matches else None
