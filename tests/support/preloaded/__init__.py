"""`python -m`, in a fork of a Python that has imported the libraries already, which halves a command's cost.

Each command is still a process of its own, with its own folder and environment, that imports Tocsin and
reads the settings afresh. Whatever is sent signals, or has its start examined, must be started plainly.
"""

import atexit
import os
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.programs import environment_without_ours

_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")


def quickly(command, environment):
    """What to run in place of `(python, "-m", ...)`. Outside tests, as in a benchmark, it is the same."""
    at_start = tuple(sorted(item for item in environment.items() if item[0].startswith(_READ_AT_START)))
    if "PYTEST_VERSION" not in os.environ or "PYTHONPROFILEIMPORTTIME" in environment:
        return command
    python, _, *arguments = command
    return (python, "-I", "-S", str(Path(__file__).with_name("client.py")), _server(at_start), *arguments)


@cache
def _server(at_start):
    folder = TemporaryDirectory(prefix="tocsin-preloaded-")  # which no other user can enter
    atexit.register(folder.cleanup)
    address = f"{folder.name}/socket"
    others = {k: v for k, v in environment_without_ours().items() if not k.startswith(_READ_AT_START)}
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("server.py"), str(listener.fileno())],
            env=others | dict(at_start),
            # Python notes at its start whether a stream can seek, and a client's may not.
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
            pass_fds=[listener.fileno()],
        )
    assert server.stdout.readline(), server.stderr.read().decode()
    atexit.register(server.communicate)
    return address
