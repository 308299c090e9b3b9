"""Elapsed time or, on a machine that others keep busy, our CPU time plus the database's."""

import time
from pathlib import Path

from django.db import connection

now = time.perf_counter


def count_cpu() -> None:
    global now
    now = time.process_time
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET max_parallel_workers_per_gather = 0")  # their time would go uncounted
            cursor.execute("SELECT pg_backend_pid()")
            nanoseconds = Path(f"/proc/{cursor.fetchone()[0]}/schedstat")

        def now() -> float:
            return time.process_time() + int(nanoseconds.read_text().split()[0]) / 1e9
