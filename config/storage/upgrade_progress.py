"""How far an upgrade has got: a line that is redrawn on a terminal, and otherwise lines in the log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Event, Thread
from typing import Any

from django.db import connection

from config.client.progress import Progress
from deliveries.db.pages import page_done

logger = logging.getLogger(__name__)

LOG_EVERY = timedelta(seconds=5)


class UpgradeProgress:
    def __init__(self, steps: int) -> None:
        self._steps, self._number, self._name = steps, 0, ""
        self._statements, self._table_part = 0, ""
        self._began = time.monotonic()
        self._bar = Progress("")
        self._is_watched = sys.stderr is not None and sys.stderr.isatty()
        self._ended = Event()

    @contextmanager
    def shown(self) -> Iterator[None]:
        logger.info("Upgrading the database. Steps to take: %d.", self._steps)
        ticker = Thread(target=self._tick, daemon=True)
        ticker.start()
        page_done.connect(self._note_page)
        try:
            with self._bar, connection.execute_wrapper(self._note_statement):
                yield
        finally:
            page_done.disconnect(self._note_page)
            self._ended.set()
            ticker.join()
        logger.info("Upgraded the database in %.0f s.", time.monotonic() - self._began)

    def begin_step(self, name: str) -> None:
        self._number, self._name, self._statements = self._number + 1, name, 0
        self._show("")
        self._log()

    def _note_page(self, sender: str, share: float, **_: Any) -> None:
        self._show(f"{int(share * 100)}% of {sender}" if share < 1 else "")

    def _note_statement(self, execute: Callable[..., Any], *arguments: Any) -> Any:
        self._statements += 1
        self._show(self._table_part)
        return execute(*arguments)

    def _show(self, table_part: str) -> None:
        """Within one statement, such as the building of an index, only the clock moves."""
        self._table_part = table_part
        within = table_part or (f"statement {self._statements:,}" if self._statements else "starting")
        self._bar.label = f"Step {self._number} of {self._steps}, {self._name}: {within}"

    def _tick(self) -> None:
        while not self._ended.wait(LOG_EVERY.total_seconds()):
            self._log()

    def _log(self) -> None:
        if not self._is_watched:
            logger.info("%s, after %.0f s", self._bar.label, time.monotonic() - self._began)
