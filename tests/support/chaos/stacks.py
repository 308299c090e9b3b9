"""The two shapes of Tocsin."""

import re
import sqlite3
from contextlib import ExitStack, closing
from copy import copy
from functools import partial

from config.home import SQLITE_FILE
from tests.support.chaos.clock import SharedClock
from tests.support.chaos.cluster import Cluster
from tests.support.chaos.network import OwnNetwork
from tests.support.instance import TOCSIN, Instance
from tests.support.servers import Redis

DATABASE_TIMEOUT_SECONDS = 4  # short, so that a fault can outlast it
WORKERS = ("worker1", "worker2")
_BROKEN_REQUEST = re.compile(r"Internal Server Error: .*\nTraceback .*\n(?: .*\n)*.*")


class Stack(ExitStack):
    """Start receivers and clients after it and from its thread, since it may have a network of its own."""

    def __init__(self, home):
        super().__init__()
        with ExitStack() as undo:
            undo.push(self)
            self.clock = SharedClock(home)
            self.instance = self.enter_context(Instance(home, **self.clock.environment, **self.environment()))
            self.instance.migrated()
            undo.pop_all()
        self.starters = {
            "web": lambda: self.instance.start("web", *TOCSIN, "serve", "--port", str(self.instance.port))
        }
        self.unplanned_exits = []  # each one's last words

    def environment(self):
        return {}

    def supervise(self):
        """Start whatever is not running, as systemd would."""
        for name, start in self.starters.items():
            process = self.instance.processes.get(name)
            if process is None or process.poll() is not None:
                if process:
                    last_words = self.instance.output(name)[-5000:]
                    self.unplanned_exits.append(f"{name} exited with {process.returncode}:\n{last_words}")
                start()

    def broken_requests(self):
        """The traceback of each that was answered with 500. A fault that passes calls for 503."""
        return _BROKEN_REQUEST.findall(self.instance.output("web"))


class Embedded(Stack):
    @property
    def database_file(self):
        return self.instance.home / SQLITE_FILE

    def execute(self, statement):
        with closing(sqlite3.connect(self.database_file, timeout=30)) as database, database:
            return database.execute(statement).fetchall()


class Production(Stack):
    def __init__(self, home):
        super().__init__(home)
        self.starters["beat"] = self.instance.start_beat
        self.starters |= {name: partial(self._start_worker, name) for name in WORKERS}

    def environment(self):
        self.network = self.enter_context(OwnNetwork())
        # Each worker reaches PostgreSQL at an address of its own, so that it can be cut off alone.
        self.database_addresses = {
            name: f"127.0.0.{number if self.network.is_own else 1}" for number, name in enumerate(WORKERS, 2)
        }
        self.postgres = self.enter_context(Cluster({"127.0.0.1", *self.database_addresses.values()}))
        self.redis = self.enter_context(Redis())
        return {
            "DATABASE_URL": self.postgres.url(),
            "REDIS_URL": self.redis.url,
            "TOCSIN_DATABASE_TIMEOUT_SECONDS": str(DATABASE_TIMEOUT_SECONDS),
        }

    def execute(self, statement):
        return self.postgres.execute(statement)

    def _start_worker(self, name):
        host = copy(self.instance)  # with the same processes
        host.environment = host.environment | {
            "DATABASE_URL": self.postgres.url(self.database_addresses[name])
        }
        host.start_worker(name)
