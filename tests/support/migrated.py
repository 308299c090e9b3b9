"""Empty databases that are migrated already. Migrating takes five seconds, so it is done once and kept."""

import hashlib
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
from django.db import connection, transaction
from filelock import FileLock

from config.home import SQLITE_FILE
from tests.support.programs import ROOT, environment_without_ours, find_program
from tests.support.servers import Postgres

_KEPT = ROOT / ".pytest_cache" / "migrated"
_WRITTEN_BY = ("[!.]*/**/migrations/*.py", "alerts/common/periodic/*.py", "constraints.txt")
_TASKS_ARE_NEW = (
    "UPDATE django_celery_beat_periodictask SET date_changed = CURRENT_TIMESTAMP"  # or they are late
)


def fill_sqlite(path):
    shutil.copy(_kept(_migrate_sqlite), path)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(_TASKS_ARE_NEW)


def fill_postgresql(url):
    with psycopg.connect(url) as database:
        database.execute(_kept(_migrate_postgresql).read_text())
        database.execute(f"RESET search_path; {_TASKS_ARE_NEW}")


class Rows:
    """What the tests' own database holds now. Putting that back is far quicker than Django's flush."""

    def __init__(self):
        self._inserts = {}
        self._tables = [connection.ops.quote_name(name) for name in connection.introspection.table_names()]
        with connection.cursor() as cursor:
            for table in self._tables:
                cursor.execute(f"SELECT * FROM {table}")
                if rows := cursor.fetchall():
                    self._inserts[f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(rows[0]))})"] = rows

    def put_back(self):
        with transaction.atomic(), connection.cursor() as cursor:  # references are checked at its end
            for table in self._tables:
                cursor.execute(f"DELETE FROM {table}")
            for insert, rows in self._inserts.items():
                cursor.executemany(insert, rows)
            cursor.execute(_TASKS_ARE_NEW)


@cache
def _kept(make):
    """Under a name that changes with whatever could change the result."""
    sources = sorted(path for pattern in _WRITTEN_BY for path in ROOT.glob(pattern))
    digest = hashlib.sha256(b"".join(path.name.encode() + path.read_bytes() for path in sources))
    path = _KEPT / f"{make.__name__}-{digest.hexdigest()[:16]}"
    _KEPT.mkdir(parents=True, exist_ok=True)
    with FileLock(_KEPT / f"{make.__name__}.lock"):
        if not path.exists():
            with TemporaryDirectory(dir=_KEPT) as home:
                make(Path(home)).rename(path)
    return path


def _migrate(home, url=""):
    environment = environment_without_ours() | {"TOCSIN_HOME": str(home), "DATABASE_URL": url}
    command = [sys.executable, "-m", "config", "migrate", "--skip-checks"]
    done = subprocess.run(command, env=environment, cwd=home, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def _migrate_sqlite(home):
    _migrate(home)
    return home / SQLITE_FILE


def _migrate_postgresql(home):
    with Postgres() as server:
        _migrate(home, server.url())
        dump = subprocess.check_output(
            [find_program("pg_dump"), "--inserts", "--no-owner", server.url()], text=True
        )
    statements = (line for line in dump.splitlines() if not line.startswith("\\"))  # the rest is for psql
    (home / "dump").write_text("\n".join(statements))
    return home / "dump"
