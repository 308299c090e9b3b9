"""Reports kept on disk until their server has them.

A report is one file, which appears whole or not at all. Reports have no locks: two jobs may send the
same report, and the server stores it once.
"""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from config.client.server import Report
from config.home import give_to_owner

MOST_REPORTS = 10_000
MOST_BYTES = 200 * 1024 * 1024
_WAITING, _REJECTED = ".report", ".rejected"


class Spool:
    def __init__(self, home: Path, address: str) -> None:
        self.home = home
        self.folder = home / "unsent" / hashlib.sha256(os.fsencode(address)).hexdigest()[:16]

    def keep(self, report: Report) -> Path:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self.folder / f"{time.time_ns():020}-{os.urandom(6).hex()}"
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as draft:
            draft.write(report.route.encode() + b"\n" + report.body)
            draft.flush()
            os.fsync(draft.fileno())
        for made in (self.folder.parent, self.folder, path):
            give_to_owner(made, of=self.home)
        return path.rename(path.with_suffix(_WAITING))

    def waiting(self) -> list[Path]:
        """Oldest first."""
        try:
            return sorted(self.folder.glob(f"*{_WAITING}"))
        except OSError:
            return []

    def read(self, path: Path) -> Report | None:
        """None if another job has sent it meanwhile, or if it is damaged."""
        try:
            route, _, body = path.read_bytes().partition(b"\n")
        except OSError:
            return None
        if not (route.startswith(b"/") and route.isascii() and body):
            self.set_aside(path)
            return None
        return Report(route.decode(), body, kept=True)

    def forget(self, path: Path) -> None:
        with suppress(OSError):
            path.unlink()

    def set_aside(self, path: Path) -> Path:
        """Stop sending a report, but leave it for a person to look at."""
        rejected = path.with_suffix(_REJECTED)
        with suppress(OSError):
            path.rename(rejected)
        return rejected

    def trim(self) -> int:
        """Drop what is past the limits, rejected and old reports first. Returns how many were waiting."""
        paths = sorted(self.folder.glob("*"), key=lambda path: (path.suffix != _REJECTED, path.name))
        size = dropped = 0
        for count, path in enumerate(reversed(paths), 1):
            with suppress(OSError):
                size += path.stat().st_size
                if count > MOST_REPORTS or size > MOST_BYTES:
                    path.unlink()
                    dropped += path.suffix == _WAITING
        return dropped
