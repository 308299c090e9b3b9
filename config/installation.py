"""Keeping a command that is run in the wrong place from making an installation there unnoticed."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError
from django.db import DatabaseError

from config.environment import env, load_env_files
from config.home import SQLITE_FILE

PACKAGES = ("alerts", "channels", "deliveries", "templates_app")
WHERE_IT_IS = "Are TOCSIN_HOME and DATABASE_URL as the server has them?"
_MAKE_ONE_ON_PURPOSE = ("serve", "restore")
_NEED_NO_DATABASE = {"--help", "-h", "--schema"}


def refuse_new_installation(place: object) -> None:
    """Whoever has set a server's address and token means that server."""
    if env.str("TOCSIN_URL", "").strip() and env.str("TOCSIN_TOKEN", "").strip():
        raise CommandError(
            f"There is no installation in {place}, and none was made, because TOCSIN_URL and TOCSIN_TOKEN "
            "are set. This command works on a server's own database: run it there, with the server's "
            "TOCSIN_HOME and DATABASE_URL. To start a new installation here, run `tocsin serve` or "
            "`tocsin migrate`."
        )


def has_issued(token: str) -> bool:
    """Whether the installation on this machine made this token."""
    before = dict(os.environ)
    try:
        if missing_database():
            return False
        os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
        django.setup()
        from alerts.accounts.models import Token

        return Token.objects.filter(digest=Token.digest_of(token)).exists()
    except (ImproperlyConfigured, DatabaseError, UnicodeError):
        return False
    finally:  # this installation's `.env` is not for a command that goes on to another
        for name in os.environ.keys() - before.keys():
            del os.environ[name]


def refuse_before_any_file(command: str, arguments: list[str]) -> None:
    """Before the settings load, since that makes the data folder and its keys."""
    is_ours = command.isidentifier() and find_spec(f"config.management.commands.{command}")
    if not is_ours or command in _MAKE_ONE_ON_PURPOSE or _NEED_NO_DATABASE.intersection(arguments):
        return
    if not (file := missing_database()):
        return
    if command == "backup":
        raise CommandError(f"There is no installation in {file}. {WHERE_IT_IS}")
    refuse_new_installation(file)


def missing_database() -> Path | None:
    """The SQLite file that the settings name, if there is none."""
    home = load_env_files()
    url = env.str("DATABASE_URL", "")
    if url and not url.startswith("sqlite://"):
        return None  # a server's database is asked once it is open
    file = Path(env.db_url_config(url)["NAME"]) if url else home / SQLITE_FILE
    return None if file.exists() else file


def refuse_foreign_packages() -> None:
    """Our package names are common ones; Django Channels, for one, also installs `channels`."""
    root = Path(__file__).resolve().parent.parent
    for name in PACKAGES:
        spec = find_spec(name)
        if spec is None or spec.origin is None or Path(spec.origin).resolve().parent.parent != root:
            found = spec.origin if spec else "nowhere"
            sys.exit(f"The package `{name}` ({found}) is not ours. Give Tocsin its own virtual environment.")
    if find_spec("channels.consumer"):
        sys.exit("Django Channels shares the name `channels`. Give Tocsin its own virtual environment.")
