"""`python -m benchmarks.importing [ROWS]`: an import's speed and memory, beside a running server."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.instance import TOCSIN, Instance


def write_history(path: Path, rows: int) -> None:
    """1,000 workflows over 30 days. One run in eleven fails."""
    now = datetime.now(UTC)
    with path.open("w") as file:
        file.write("workflow,run_id,status,started_at,ended_at,error\n")
        for number in range(rows):
            end = now - timedelta(days=30) * (1 - number / rows)
            status, error = ("failed", "KeyError: id") if number % 11 == 0 else ("success", "")
            times = f"{end - timedelta(minutes=3):%FT%TZ},{end:%FT%TZ}"
            file.write(f"load_{number % 1000},run-{number},{status},{times},{error}\n")


def measure(folder: Path, rows: int) -> None:
    write_history(history := folder / "runs.csv", rows)
    with Instance(folder / "home") as tocsin:
        tocsin.sign_in()
        tocsin.serve()
        began, waits = time.monotonic(), []
        process = subprocess.Popen([*TOCSIN, "import_runs", history], env=tocsin.environment)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            asked = time.monotonic()
            tocsin.api("runs", {"workflow": "live", "run_id": len(waits), "status": "success"})
            waits.append(time.monotonic() - asked)
            time.sleep(0.1)
        elapsed, (_, status, usage) = time.monotonic() - began, ended
    assert status == 0
    print(
        f"{elapsed:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB. "
        f"A report to the server took {statistics.median(waits):.3f} s, and {max(waits):.2f} s at most."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
