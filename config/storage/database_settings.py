"""How Django connects to the database that DATABASE_URL names, or else to a file in the data folder."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from config.environment import env
from config.home import SQLITE_FILE
from config.setting_values import parsed_url
from config.storage.postgresql.options import connection_options

_SCHEMES = ("postgres", "postgresql", "psql", "pgsql", "sqlite")
_PRAGMAS = {
    "journal_mode": "WAL",
    "synchronous": "FULL",
    # Lists of runs rewrite the same index pages, which a later checkpoint copies only once.
    "wal_autocheckpoint": 10_000,
    # The log grows during a long read or write, and would otherwise keep that size.
    "journal_size_limit": 64 * 2**20,
}


def database_settings(home: Path, timeout: timedelta) -> dict[str, Any]:
    in_data_folder = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(home / SQLITE_FILE)}
    database: dict[str, Any] = parsed_url("DATABASE_URL", env.db_url_config, *_SCHEMES) or in_data_folder
    database["CONN_MAX_AGE"] = None
    if database["ENGINE"].endswith("sqlite3"):
        database["OPTIONS"] = {
            # A transaction that reads first and writes later would fail at once on a busy database.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "; ".join(f"PRAGMA {name}={value}" for name, value in _PRAGMAS.items()),
        }
    else:
        database["ENGINE"] = "config.storage.postgresql"
        database["CONN_HEALTH_CHECKS"] = True
        database["OPTIONS"] = connection_options(database["HOST"], timeout) | database.get("OPTIONS", {})
    return database
