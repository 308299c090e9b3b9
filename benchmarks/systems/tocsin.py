import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import psycopg

from benchmarks.systems import Run, System
from benchmarks.traffic import post, send_all
from tests.support.servers import Redis


class Embedded(System):
    name = "Tocsin, embedded"

    def start(self) -> None:
        self.configure()
        self.instance.serve()
        self.database: Any = self.stack.enter_context(
            closing(sqlite3.connect(self.folder / "tocsin.sqlite3"))
        )

    def configure(self) -> None:
        pace = "immediate" if self.setup.immediate else "check"
        names = {
            url: f"hook{number}" for number, url in enumerate(dict.fromkeys(self.setup.webhooks.values()))
        }
        configuration = {
            "channels": [
                {"name": name, "type": "webhook", "url": url, "pace": pace} for url, name in names.items()
            ],
            "workflows": [
                {"name": w, "alerts": [{"channel": names[url]}]} for w, url in self.setup.webhooks.items()
            ],
        }
        for section, entries in self.setup.extra.items():
            configuration[section] = configuration.get(section, []) + entries
        self.instance.apply(json.dumps(configuration, indent=1))
        self.token = self.instance.sign_in()

    def request(self, runs: Sequence[Run]) -> bytes:
        return post("/api/v1/runs", json.dumps(runs if len(runs) > 1 else runs[0]).encode(), self.token)

    def start_check(self) -> None:
        send_all(self.port, [post("/api/v1/checks", b"", self.token)], clients=1)

    def is_settled(self) -> bool:
        return not self.count("intake_backlog")

    def alerts_recorded(self) -> int:
        return self.count("inbox_alert")

    def run_ids_in(self, message: Any) -> list[str]:
        return [alert["run"]["run_id"] for alert in message["data"]["alerts"]]

    def count(self, table: str) -> int:
        return int(self.database.execute(f"SELECT count(*) FROM {table}").fetchone()[0])


class Production(Embedded):
    name = "Tocsin"
    workers = 1

    def start(self) -> None:
        url = self.postgres.new_database()
        self.instance.environment |= {"DATABASE_URL": url, "REDIS_URL": self.stack.enter_context(Redis()).url}
        self.configure()
        for number in range(self.workers):
            self.instance.start_worker(f"worker{number}")
        self.instance.serve()
        self.database = self.stack.enter_context(psycopg.connect(url, autocommit=True))

    def commits(self) -> int:
        return int(self.database.execute("SELECT txid_current()").fetchone()[0])
