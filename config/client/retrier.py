"""A detached process that sends kept reports once their server is back, so that they wait for no next job.

A lock on the spool's folder makes it the only one, however many jobs fail.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from config.client.commands import PACKAGE
from config.client.server import Server
from config.client.spool import Spool
from config.client.transport import BUNDLE_VARIABLES

LONGEST = timedelta(hours=1)
FIRST_WAIT = timedelta(seconds=5)
LONGEST_WAIT = timedelta(minutes=1)
_PACKAGES = Path(__file__).absolute().parents[__name__.count(".")]  # a folder, or the client's single file
_RESEND = (
    f"import sys; sys.path.insert(0, sys.argv[1]); from {PACKAGE}.resend import main; main(int(sys.argv[2]))"
)


def start_retrier(server: Server, spool: Spool, length: timedelta) -> bool:
    """Returns whether one is now running."""
    if not (length and server.token and os.name == "posix"):
        return False
    settings = {
        "TOCSIN_URL": server.address,
        "TOCSIN_TOKEN": server.token,
        "TOCSIN_HOME": str(spool.home),
        "TOCSIN_RETRY_MINUTES": str(length / timedelta(minutes=1)),
    }
    for name in (*BUNDLE_VARIABLES, "SSL_CERT_FILE"):
        if bundle := os.environ.get(name):
            settings[name] = str(Path(bundle).absolute())
    with suppress(OSError, ValueError), _lock(spool) as lock:
        if lock is not None:
            # It inherits the lock and nothing else: whoever reads the job's output or waits
            # for its lock file must not wait for this. Nor may it import a `config` from the job's folder.
            subprocess.Popen(
                [sys.executable, "-c", _RESEND, _PACKAGES, str(lock)],
                pass_fds=[lock],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=os.environ | settings,
                start_new_session=True,
            )
        return True
    return False


def retry(spool: Spool, send: Callable[[], None], length: timedelta) -> bool:
    """Until nothing is left, which returns True, or the newest report has been tried for that long."""
    newest, deadline, wait = "", 0.0, FIRST_WAIT
    while waiting := spool.waiting():
        if waiting[-1].name > newest:
            newest, deadline = waiting[-1].name, time.monotonic() + length.total_seconds()
        if (left := deadline - time.monotonic()) <= 0:
            return False
        time.sleep(min(wait.total_seconds(), left))
        send()
        wait = min(2 * wait, LONGEST_WAIT)
    return True


@contextmanager
def _lock(spool: Spool) -> Iterator[int | None]:
    """A descriptor that holds the lock, or None if another process has it."""
    import fcntl  # not on Windows, where `report_dbt` works too

    folder = os.open(spool.folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield None
        else:
            yield folder
    finally:
        os.close(folder)
