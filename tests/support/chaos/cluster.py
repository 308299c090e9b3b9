"""PostgreSQL with a synchronous standby, as docs/operations.md advises."""

import shutil
from pathlib import Path
from subprocess import CalledProcessError

import psycopg

from tests.support.programs import wait_until
from tests.support.servers import Postgres

_SETTINGS = """
synchronous_standby_names = '*'
wal_retrieve_retry_interval = '100ms'
wal_keep_size = '256MB'
client_min_messages = error
"""


class Cluster:
    def __init__(self, addresses):
        """Both servers listen on each of these."""
        self._addresses = addresses
        self.primary, self.standby = Postgres(), None

    def __enter__(self):
        self._start(self.primary)
        self.name = self.primary.new_database().rpartition("/")[2]
        with Path(self.primary.folder, "postgresql.conf").open("a") as settings:
            settings.write(_SETTINGS)
        self.execute("SELECT pg_reload_conf()")
        self._add_standby()
        self._ports = self.primary.port, self.standby.port
        return self

    def __exit__(self, *_):
        for server in filter(None, (self.standby, self.primary)):
            if Path(server.folder, "postmaster.pid").exists():
                server.stop()
            shutil.rmtree(server.folder)

    def url(self, address="127.0.0.1"):
        return f"postgres://tocsin@{','.join(f'{address}:{port}' for port in self._ports)}/{self.name}"

    def connect(self):
        return psycopg.connect(self.primary.url(self.name), autocommit=True)

    def execute(self, statement, *parameters):
        with self.connect() as database:
            cursor = database.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def restart_primary(self):
        self._start(self.primary)
        self._await_standby()

    def fail_over(self):
        """The primary is lost with its data. A new standby takes its place in the list of hosts."""
        lost, self.primary, self.standby = self.primary, self.standby, None
        lost.__exit__()
        self.primary.promote()
        self._add_standby(lost.port)

    def _add_standby(self, port=None):
        self.standby = self.primary.standby()
        self.standby.port = port or self.standby.port
        for copied in Path(self.standby.folder).glob(".s.PGSQL.*.lock"):  # one names the lost server's port
            copied.unlink()
        self._start(self.standby)
        self._await_standby()

    def _await_standby(self):
        in_step = "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'"
        wait_until(lambda: self.execute(in_step), "the standby")

    def _start(self, server):
        try:
            server.start(self._addresses)
        except CalledProcessError as error:
            error.add_note(Path(server.folder, "server.log").read_text()[-2_000:])
            raise
