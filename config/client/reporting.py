"""Reporting one run's start and end, beside the job that makes it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from threading import Thread
from typing import TYPE_CHECKING, Any

from config.client.words import say

if TYPE_CHECKING:
    from config.client.reporter import ReportSender

ROUTE = "/api/v1/runs"


class Reporting(Thread):
    """Loads the HTTP library and reports the start while the job is already running."""

    def __init__(self, fields: dict[str, Any], started_at: datetime) -> None:
        super().__init__(daemon=True)
        self._fields = {
            "run_id": f"{started_at:%Y-%m-%dT%H:%M:%SZ}-{os.urandom(4).hex()}",
            **{name: value for name, value in fields.items() if value not in (None, "", [])},
            "started_at": started_at.isoformat(),
        }
        self._reporter: ReportSender | None = None

    def run(self) -> None:
        with sparing_the_job():
            from socket import gethostname

            from config.client.environment import environment_field
            from config.client.reporter import ReportSender
            from config.client.server import Report

            self._fields |= {"host": gethostname(), **environment_field(self._fields.get("environment"))}
            self._reporter = ReportSender.from_environment()
            self._reporter.announce(Report.of(ROUTE, {**self._fields, "status": "running"}))

    def finish(self, status: str, ended_at: datetime, error: str) -> None:
        self.join()
        if self._reporter is None:
            return
        with sparing_the_job():
            from config.client.server import Report

            fields = {**self._fields, "status": status, "ended_at": ended_at.isoformat()}
            if error:
                fields["error"] = error
            if problem := self._reporter.deliver([Report.of(ROUTE, fields)]):
                say(problem)


@contextmanager
def sparing_the_job() -> Iterator[None]:
    """Whatever goes wrong in reporting, the job keeps its exit status."""
    try:
        yield
    except Exception as error:
        say(f"The run could not be reported: {error!r}")
