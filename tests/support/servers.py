"""Throw-away PostgreSQL and Redis servers on loopback."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import psycopg

from tests.support.programs import find_program, free_port, is_listening, wait_until


def new_database(beside):
    """Create an empty database on the server of that URL, and return its own."""
    name = f"tocsin_{uuid4().hex}"
    with psycopg.connect(beside, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{beside.rpartition('/')[0]}/{name}"


class Postgres:
    def __init__(self, folder=None):
        """Given a folder, it keeps its data there for the next time."""
        self.pg_ctl = find_program("pg_ctl")
        self.port = free_port()
        self.kept = folder is not None
        self.folder = folder or tempfile.mkdtemp(prefix="tocsin-postgres-")
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        if not Path(self.folder, "PG_VERSION").exists():
            self._control(
                "initdb", "-o", "--auth=trust --username=tocsin --encoding=UTF8 --no-locale --no-sync"
            )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop("fast" if self.kept else "immediate")
        if not self.kept:
            shutil.rmtree(self.folder)

    def start(self, addresses=("127.0.0.1",)):
        options = f"-p {self.port} -h {','.join(addresses)} -k {self.folder} -c max_connections=200"
        self._control("start", "--log", f"{self.folder}/server.log", "-o", options)

    def stop(self, mode="immediate"):
        self._control("stop", "--mode", mode)

    def promote(self):
        self._control("promote")

    def standby(self):
        """A copy of it as it is now, which only reads. Enter it to start it."""
        folder = tempfile.mkdtemp(prefix="tocsin-standby-")
        if self.user:
            shutil.chown(folder, self.user)
        backup = [Path(self.pg_ctl).with_name("pg_basebackup"), "-d", self.url(), "-D", folder]
        subprocess.run([*backup, "-R", "--no-sync", "-c", "fast"], check=True, user=self.user, cwd=folder)
        standby = Postgres(folder)
        standby.kept = False
        return standby

    def url(self, database="postgres"):
        return f"postgres://tocsin@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        return new_database(self.url())

    def _control(self, *arguments):
        command = [self.pg_ctl, "--silent", "--pgdata", self.folder, *arguments]
        subprocess.run(command, check=True, user=self.user, cwd=self.folder, stdout=subprocess.DEVNULL)


class Redis:
    def __init__(self):
        self.program = find_program("redis-server")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port), "Redis")

    def stop(self):
        self.process.kill()
        self.process.wait()
