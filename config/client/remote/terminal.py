"""What these commands print while they work."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import ExitStack

from config.client.progress import Progress

_STEPS = 1000


def acting_on(installation: str) -> str:
    """For standard error, so that what scripts read is the same wherever the command acts."""
    return f"Acting on {installation}."


def print_error(text: str) -> None:
    print(text, file=sys.stderr)


class OwnTerminal(ExitStack):
    """Lines, and one progress bar at a time, which makes way for them."""

    def __init__(
        self, out: Callable[[str], object] = print, err: Callable[[str], object] = print_error
    ) -> None:
        super().__init__()
        self._out, self._err = out, err
        self._title, self._done = "", 0

    def out(self, text: str) -> None:
        self._end_bar()
        self._out(text)

    def err(self, text: str) -> None:
        self._end_bar()
        self._err(text)

    def progress(self, title: str, share: float) -> None:
        if title != self._title:
            self._end_bar()
            self._title, self._bar = title, self.enter_context(Progress(title, _STEPS))
        done = int(share * _STEPS)
        self._bar.advance(done - self._done)
        self._done = done

    def _end_bar(self) -> None:
        self.close()
        self._title, self._done = "", 0
