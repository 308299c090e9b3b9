"""The two shapes of Tocsin."""

import sqlite3
from contextlib import ExitStack, closing

import psycopg

from tests.support.chaos.clock import SharedClock
from tests.support.instance import TOCSIN, Instance
from tests.support.servers import Postgres, Redis


class Stack(ExitStack):
    def __init__(self, home):
        super().__init__()
        self.clock = SharedClock(home)
        self.instance = self.enter_context(Instance(home, **self.clock.environment, **self.environment()))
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


class Embedded(Stack):
    def execute(self, statement):
        with (
            closing(sqlite3.connect(self.instance.home / "tocsin.sqlite3", timeout=30)) as database,
            database,
        ):
            return database.execute(statement).fetchall()


class Production(Stack):
    def __init__(self, home):
        super().__init__(home)
        self.starters["beat"] = self.instance.start_beat
        for name in ("worker1", "worker2"):
            self.starters[name] = lambda name=name: self.instance.start_worker(name)

    def environment(self):
        self.postgres, self.redis = self.enter_context(Postgres()), self.enter_context(Redis())
        return {"DATABASE_URL": self.postgres.new_database(), "REDIS_URL": self.redis.url}

    def execute(self, statement):
        with psycopg.connect(self.instance.environment["DATABASE_URL"]) as database:
            return database.execute(statement).fetchall()
