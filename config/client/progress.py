"""A progress bar on standard error, for work that takes long while a person watches."""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress
from datetime import timedelta
from threading import Event, Thread

FIRST_AFTER = timedelta(milliseconds=500)
_REDRAW = timedelta(milliseconds=200)
_CELLS = 24


class Progress:
    """Without a total it shows only what is done so far, and the time."""

    def __init__(self, label: str, total: int | None = None) -> None:
        self.label, self.total, self.done = label, total, 0
        self._began = time.monotonic()
        self._ended = Event()
        self._drawer = Thread(target=self._draw, daemon=True)

    def __enter__(self) -> Progress:
        if sys.stderr is not None and sys.stderr.isatty():
            self._drawer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self._drawer.is_alive():
            self._drawer.join()

    def advance(self, count: int = 1) -> None:
        self.done += count

    def _line(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        amount = f"{self.done:,} " if self.done else ""
        if self.total:
            share = min(self.done / self.total, 1)
            amount = f"[{'#' * int(share * _CELLS):-<{_CELLS}}] {share:4.0%} "
        return f"{self.label} {amount}{minutes}:{seconds:02}"

    def _draw(self) -> None:
        if self._ended.wait(FIRST_AFTER.total_seconds()):
            return
        with suppress(OSError):
            width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
            while not self._ended.is_set():
                print(f"\r{self._line():<{width}.{width}}", end="", file=sys.stderr, flush=True)
                self._ended.wait(_REDRAW.total_seconds())
            print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
