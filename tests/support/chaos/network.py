"""A network of the run's own, in which packets can be lost. The machine's is never touched."""

import ctypes
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from ipaddress import IPv4Address
from pathlib import Path

_CLONE_NEWNET = 0x40000000
_CURRENT = Path("/proc/thread-self/ns/net")
_PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])


class OwnNetwork(ExitStack):
    """Moves this thread, and so the threads and processes that it starts, into a new namespace.

    That has only a loopback, and ends with the last of them. Where it is not permitted, `is_own` is false.
    """

    def __init__(self):
        super().__init__()
        self._namespace, libc = None, ctypes.CDLL(None)
        if not (_CURRENT.exists() and all(shutil.which(name, path=_PATH) for name in ("ip", "tc"))):
            return
        machines = self.enter_context(_CURRENT.open())
        if libc.unshare(_CLONE_NEWNET) != 0:
            return
        self.callback(libc.setns, machines.fileno(), _CLONE_NEWNET)
        self._namespace = _CURRENT.readlink()
        try:
            self._run("ip", "link", "set", "lo", "up")
            self._run("tc", "qdisc", "add", "dev", "lo", "clsact")
            with self.losing("127.0.0.2"):
                pass
        except subprocess.CalledProcessError:  # a kernel without these filters
            self.close()
            self._namespace = None

    @property
    def is_own(self):
        return self._namespace is not None

    @contextmanager
    def losing(self, *addresses):
        """Every packet from or to these, on its arrival, so that its sender learns nothing."""
        try:
            for address in addresses:
                self._run(
                    "tc", "filter", "add", "dev", "lo", "ingress", "bpf", "da", "bytecode", _drop(address)
                )
            yield
        finally:
            self._run("tc", "filter", "delete", "dev", "lo", "ingress")

    def _run(self, program, *arguments):
        assert _CURRENT.readlink() == self._namespace, "This thread is not in the run's own network"
        subprocess.run([shutil.which(program, path=_PATH), *arguments], check=True)


def _drop(address):
    """A filter in classic BPF, since small kernels have neither netem nor tc's own action for it."""
    load, if_equal, answer = 32, 21, 6
    source, destination, drop, ask_the_next = 26, 30, 2, 2**32 - 1
    number = int(IPv4Address(address))
    program = [
        (load, 0, 0, source),
        (if_equal, 2, 0, number),
        (load, 0, 0, destination),
        (if_equal, 0, 1, number),
        (answer, 0, 0, drop),
        (answer, 0, 0, ask_the_next),
    ]
    return ",".join([str(len(program)), *(" ".join(map(str, line)) for line in program)])
