"""One clock for all of a stack's processes. Moving it moves theirs at the same instant."""

import ctypes
import mmap
import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from tests.support.programs import ROOT


class Move(NamedTuple):
    at: float  # by the machine's clock
    seconds: float


class SharedClock:
    """It keeps ticking. Timeouts and sleeps do not follow it, as with a real one. Nor does PostgreSQL."""

    def __init__(self, folder):
        path = Path(folder, "clock")
        path.write_bytes(bytes(ctypes.sizeof(ctypes.c_int64)))
        with path.open("r+b") as file:
            self._ahead_ns = ctypes.c_int64.from_buffer(mmap.mmap(file.fileno(), 0))
        self.moves = []
        self.environment = {
            "SHARED_CLOCK": str(path),
            "PYTHONPATH": os.pathsep.join([str(Path(__file__).with_name("on_the_clock")), str(ROOT)]),
        }

    def time(self):
        return time.time() + self._ahead_ns.value / 1e9

    def now(self):
        return datetime.fromtimestamp(self.time(), UTC)

    def time_at(self, machine_time):
        """What it showed then."""
        return machine_time + sum(move.seconds for move in self.moves if move.at <= machine_time)

    def move(self, by: timedelta):
        """Back, if that is negative."""
        self.moves.append(Move(time.time(), by.total_seconds()))
        self._ahead_ns.value += by // timedelta(microseconds=1) * 1_000
