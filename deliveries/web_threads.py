"""Long requests get only a few of a web process's threads, so that reports always find one."""

from threading import Lock, get_ident
from typing import Any

from django.core.signals import request_finished
from django.dispatch import receiver

LONG_REQUESTS = 3

_taken: set[int] = set()
_taking = Lock()


class BusyError(Exception):
    def __init__(self) -> None:
        super().__init__("Tocsin is busy with other backtests or exports. Try again in a moment.")


def begin_long_request() -> None:
    """It lasts until its answer is sent. Raises `BusyError`, since to wait would hold a thread too."""
    with _taking:
        if len(_taken - {get_ident()}) >= LONG_REQUESTS:
            raise BusyError
        _taken.add(get_ident())


@receiver(request_finished)
def _end(**_: Any) -> None:
    if _taken:
        with _taking:
            _taken.discard(get_ident())
