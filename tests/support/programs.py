"""Outside programs that some tests need."""

import itertools
import os
import shutil
import socket
import time
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

_OURS = ("TOCSIN_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL")


def environment_without_ours():
    """For a process of this checkout's Tocsin that must not inherit the tests' own settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_OURS)}
    return inherited | {"PYTHONPATH": str(ROOT)}


def find_program(name):
    """The program's path. Without it the test is skipped, or fails in CI."""
    debian_folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = shutil.which(
        name, path=os.pathsep.join([*map(str, debian_folders), os.environ["PATH"], "/usr/sbin"])
    )
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"`{name}` is not installed")
    return path


# A server takes seconds to bind its port, so each test worker has ports that the system never hands out.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "").removeprefix("gw") or os.getpid()) % 40
_PORTS = range(12_000 + _WORKER * 500, 12_500 + _WORKER * 500)
_turns = itertools.count(os.getpid())


def free_port():
    for _ in _PORTS:
        port = _PORTS[next(_turns) % len(_PORTS)]
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError(f"Every port in {_PORTS} is taken")


def wait_until(condition, what="the condition", timeout=60):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
