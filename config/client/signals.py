"""Passing signals on to a job exactly once.

The job stays in our process group, so the terminal, job control and a supervisor's SIGKILL reach it
directly. Ctrl-C and signals to the whole group reach us both, and must not be forwarded. To tell
those from a signal sent to us alone, an idle shell waits in the same group as a witness: if it died
of the signal too, the job has had it.
"""

import os
import signal
import subprocess
from contextlib import suppress
from datetime import timedelta
from queue import Empty, SimpleQueue
from threading import Thread

FORWARDED = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGALRM")
STOPPING = (signal.SIGINT, signal.SIGTERM)
WITNESS_DELAY = timedelta(milliseconds=250)
_WITNESS_CHECK = timedelta(milliseconds=500)


class Forwarder:
    """Catches signals from its creation on, so make it before the job starts."""

    def __init__(self) -> None:
        self.stopped_by: int | None = None
        self._events: SimpleQueue[int | None] = SimpleQueue()
        for name in FORWARDED:
            number = signal.Signals[name]
            if signal.getsignal(number) != signal.SIG_IGN:  # under nohup, the job must inherit that
                signal.signal(number, self._catch)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if ignored, the exit status would be lost

    def _catch(self, number: int, _frame: object) -> None:
        if number in STOPPING:
            self.stopped_by = number
        self._events.put(number)

    def wait(self, process: subprocess.Popen[bytes]) -> int:
        """Forward signals until the process ends, and return its `returncode`."""

        def watch() -> None:
            process.wait()
            self._events.put(None)

        Thread(target=watch, daemon=True).start()
        witness = _Witness()
        while True:
            try:
                number = self._events.get(timeout=_WITNESS_CHECK.total_seconds())
            except Empty:
                if witness.is_gone() and self._events.empty():
                    witness = witness.replacement()
                continue
            if number is None:
                witness.dismiss()
                return process.returncode
            reached_group = witness.died_of(number)
            if witness.is_gone():
                witness = witness.replacement()
            with suppress(ProcessLookupError, PermissionError):
                if not (reached_group and os.getpgid(process.pid) == os.getpgrp()):
                    process.send_signal(number)


class _Witness:
    def __init__(self) -> None:
        self._shell: subprocess.Popen[bytes] | None = None
        with suppress(OSError):  # without a shell, every signal is forwarded
            # The trap spares a core dump. The read ends when we do, however that happens.
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", f"trap 'exit {128 + signal.SIGQUIT}' QUIT; read line"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={},
            )

    def died_of(self, number: int) -> bool:
        with suppress(subprocess.TimeoutExpired):
            if self._shell:
                return self._shell.wait(WITNESS_DELAY.total_seconds()) in (-number, 128 + number)
        return False

    def is_gone(self) -> bool:
        return self._shell is not None and self._shell.poll() is not None

    def replacement(self) -> "_Witness":
        self.dismiss()
        return _Witness()

    def dismiss(self) -> None:
        if self._shell:
            self._shell.kill()
            self._shell.communicate()


def signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"


def end_as(returncode: int) -> int:
    """Our exit status for a job that ended so."""
    if returncode >= 0:
        return returncode
    _die_of(-returncode)
    return 128 - returncode  # process 1 of a container survives its own signals


def _die_of(number: int) -> None:
    """End as the job did: a shell leaves its loop only for a command that Ctrl-C really killed."""
    import resource  # not on Windows, where `tocsin mute` imports this module too

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our core dump would overwrite the job's
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
