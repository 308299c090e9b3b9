"""Settings of the interpreter and the database driver that matter when thousands of rows pass at once."""

import ctypes
import gc
import platform
import sys
from typing import Any

# PostgreSQL takes a query over thousands of ids for a long one, and would spend 0.2 s compiling it. Its own
# compression would be most of the cost of logging a message; not every build has the quicker one.
_SESSION = """
    SET jit = off;
    SELECT set_config(name, 'lz4', false) FROM pg_settings
    WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)
"""
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGE_BLOCK = 4 * 2**20


def collect_garbage_rarely() -> None:
    """By default every batch of rows sets off collections, and each full one walks all of Django."""
    gc.set_threshold(50_000, 10, 10)


def switch_threads_often() -> None:
    """A thread lets go of the interpreter for every row that it fetches, and waits this long to get it back
    from one that computes. At Python's 5 ms, a backtest would delay each alert by seconds."""
    sys.setswitchinterval(0.001)


def share_freed_memory() -> None:
    """glibc gives threads heaps of their own, so each storm would keep its peak in yet another one."""
    if platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(_M_ARENA_MAX, 2)
        # Left alone, glibc raises these until even 20 MB bodies lie in the heap, which then never shrinks.
        set_option(_M_MMAP_THRESHOLD, _LARGE_BLOCK)
        set_option(_M_TRIM_THRESHOLD, 2 * _LARGE_BLOCK)


def tune_postgresql(connection: Any, **_: Any) -> None:
    if connection.vendor == "postgresql":
        connection.connection.execute(_SESSION)
