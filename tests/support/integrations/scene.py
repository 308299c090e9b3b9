"""Tocsin's side of each trial: two jobs, of which `flaky` recovers on its retry and `broken` never does."""

import json
import sqlite3
import time
from contextlib import closing

from tests.support.integrations.programs import PATIENCE
from tests.support.programs import wait_until


class Scene:
    def __init__(self, tocsin, receiver):
        self.tocsin, self.receiver = tocsin, receiver

    def watch(self, **source):
        hook = {"name": "hook", "type": "webhook", "url": self.receiver.url("hook"), "pace": "immediate"}
        workflows = [{"name": name, "alerts": ["hook"]} for name in ("flaky", "broken")]
        self.tocsin.apply(json.dumps({"channels": [hook], "sources": [source], "workflows": workflows}))

    def probe(self):
        """What Test connection says."""
        code = "s = Source.objects.get(); print(s.provider.probe(s.settings))"
        return self.tocsin.command("shell", "-v", "0", "-c", code).stdout

    def runs(self, workflow, source):
        return self.tocsin.api("runs", workflow=workflow, source=source)["items"]

    def alerts(self, source):
        return self.tocsin.api("alerts", source=source)["items"]

    def wait_for(self, condition, what):
        """Meanwhile the source is polled at every beat, so that polls also fall between a job's tries."""

        def polled_and_true():
            self._sql(
                "UPDATE sources_pollstate SET due_at = watched_since, listed_at = NULL WHERE lease IS NULL"
            )
            time.sleep(1)
            return condition()

        return wait_until(polled_and_true, what, PATIENCE)

    def settle(self):
        """Let two more polls see everything again, and a check send whatever they would repeat."""
        for _ in range(2):
            before = self._read_until()
            self.wait_for(lambda before=before: self._read_until() != before, "a poll")
        self.tocsin.command("check_failures")

    def assert_one_alert(self, source):
        def ended(workflow, status):
            return any(r["status"] == status and not r["will_retry"] for r in self.runs(workflow, source))

        self.wait_for(lambda: ended("flaky", "successful") and ended("broken", "failed"), f"{source}'s runs")
        self.settle()
        [alert] = self.alerts(source)
        assert (alert["title"], alert["state"]) == ("broken failed", "open")
        assert "KeyError: 'customer_id'" in alert["summary"]
        heard = [item for request in self.receiver.requests for item in request.json["data"]["alerts"]]
        assert [item["id"] for item in heard if item["asset"]["source"] == source] == [alert["id"]]
        return alert

    def catalog(self):
        """By name: owners, what is upstream, and the schedule, zone and pause that the tool declares."""
        rows = self._sql(
            "SELECT name, owners, declared_schedule, declared_timezone, declared_paused,"
            " (SELECT group_concat(b.name) FROM catalog_asset_upstream"
            " JOIN catalog_asset b ON b.id = to_asset_id WHERE from_asset_id = a.id)"
            " FROM catalog_asset a LEFT JOIN expectations_expectation ON asset_id = a.id"
        )
        return {
            name: (json.loads(owners), upstream, schedule and (schedule, zone, bool(paused)))
            for name, owners, schedule, zone, paused, upstream in rows
        }

    def shorten_grace(self):
        """To ten seconds, so that a test need not wait the usual 15 minutes."""
        self._sql("UPDATE expectations_expectation SET grace = 10000000, look_at = since")

    def steps(self):
        return set(self._sql("SELECT name, status FROM workflows_step WHERE asset_id IS NOT NULL"))

    def _read_until(self):
        return self._sql("SELECT read_until FROM sources_pollstate")

    def _sql(self, statement):
        with closing(sqlite3.connect(self.tocsin.home / "tocsin.sqlite3", timeout=60)) as database, database:
            return database.execute(statement).fetchall()
