"""Outside programs that some tests need."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def find_program(name):
    """The program's path. Without it the test is skipped, or fails in CI."""
    debian_folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = shutil.which(
        name, path=os.pathsep.join([*map(str, debian_folders), os.environ["PATH"], "/usr/sbin"])
    )
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"`{name}` is not installed")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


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
