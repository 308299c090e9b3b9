"""Python imports this as it starts, so the usual commands run on a `SharedClock`."""

import ctypes
import mmap
import os

import time_machine

with open(os.environ["SHARED_CLOCK"], "r+b") as file:  # noqa: PTH123
    ahead_ns = ctypes.c_int64.from_buffer(mmap.mmap(file.fileno(), 0))
traveller = time_machine.travel(0).start()
machine_ns = time_machine.escape_hatch.time.time_ns
traveller.time_ns = lambda: machine_ns() + ahead_ns.value
