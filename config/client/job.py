"""Running a command as if nothing stood around it, and saying how it ended."""

import errno
import os
import signal
import subprocess
import time
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from config.client.output import STDERR, STDOUT, last_lines, open_relays
from config.client.signals import STOPPING, Forwarder, signal_name

CANNOT_EXECUTE, NOT_FOUND = 126, 127
_SHELL_SYNTAX = set(" \t\n|&;<>$")
# How long a stopped job's last output may wait for a reader that has stalled.
STALLED_READER = timedelta(seconds=2)


class JobEnding(NamedTuple):
    status: str
    returncode: int  # negative for a signal
    ended_at: datetime
    error: str = ""
    unprinted: bool = False  # the error is ours, so the user has not seen it yet


class Job:
    """Creating one starts the command."""

    def __init__(
        self, command: list[str], environment: dict[str, str] | None = None, watch_output: bool = True
    ) -> None:
        self._command, self._environment = command, environment
        self._forwarder = Forwarder()
        self._streams = open_relays() if watch_output else {}
        self._relays = set(self._streams.values())
        self._process: subprocess.Popen[bytes] | OSError
        self.started_at = datetime.now(timezone.utc)
        try:
            self._process = self._start()
        except OSError as error:
            self._process = error
        for relay in self._relays:
            os.close(relay.inlet)
            relay.start()

    def wait(self) -> JobEnding:
        """Call this from the main thread, which alone hears signals."""
        if isinstance(self._process, OSError):
            missing = isinstance(self._process, FileNotFoundError)
            cause = "command not found" if missing else self._process.strerror
            if missing and _which(self._command[0]):
                cause = "the interpreter on its #! line was not found"
            elif missing and _SHELL_SYNTAX.intersection(self._command[0]):
                cause = f"{cause}. A pipeline or a quoted command line needs a shell: -- sh -c '...'"
            error = _masked(f"Cannot start {self._command[0]}: {cause}")
            code = NOT_FOUND if missing else CANNOT_EXECUTE
            return JobEnding("failed", code, datetime.now(timezone.utc), error, unprinted=True)
        code = self._forwarder.wait(self._process)
        ended_at = datetime.now(timezone.utc)
        stopped_by = self._forwarder.stopped_by
        self._finish_output()
        return self._judge(code, ended_at, stopped_by)

    def _start(self) -> subprocess.Popen[bytes]:
        inlets = {stream: relay.inlet for stream, relay in self._streams.items()}

        def spawn(command: list[str]) -> subprocess.Popen[bytes]:
            # Other open descriptors are the job's too, as in `<(...)` and `3> file`.
            return subprocess.Popen(
                command,
                stdout=inlets.get(STDOUT),
                stderr=inlets.get(STDERR),
                close_fds=False,
                env=self._environment,
            )

        try:
            return spawn(self._command)
        except OSError as error:
            if error.errno != errno.ENOEXEC or not (script := _which(self._command[0])):
                raise
            return spawn(["/bin/sh", script, *self._command[1:]])  # as shells run a script with no #! line

    def _finish_output(self) -> None:
        for relay in self._relays:
            relay.job_ended()
        give_up_at = time.monotonic() + STALLED_READER.total_seconds()
        for relay in self._relays:
            while relay.is_alive() and not (self._forwarder.stopped_by and time.monotonic() > give_up_at):
                relay.join(0.1)

    def _judge(self, code: int, ended_at: datetime, stopped_by: int | None) -> JobEnding:
        if not stopped_by and -code in (*STOPPING, signal.SIGHUP, signal.SIGQUIT):
            stopped_by = -code
        if stopped_by:
            return JobEnding("aborted", code, ended_at, self._error(f"Stopped by {signal_name(stopped_by)}"))
        for relay in self._relays:
            # The job could not notice this itself, and `pg_dump > file` on a full disk is no success.
            if relay.write_error:
                error = f"Cannot write the command's output: {relay.write_error.strerror}"
                return JobEnding("failed", max(code, 1), ended_at, self._error(error), unprinted=True)
        if code == 0:
            return JobEnding("successful", 0, ended_at)
        if code < 0:
            return JobEnding("failed", code, ended_at, self._error(f"Killed by {signal_name(-code)}"))
        return JobEnding("failed", code, ended_at, self._last_lines() or f"Exited with status {code}")

    def _error(self, cause: str) -> str:
        return f"{cause}\n{self._last_lines()}".strip()

    def _last_lines(self) -> str:
        tails = (self._streams[stream].tail for stream in (STDERR, STDOUT) if stream in self._streams)
        from config.client.masking import prepare_masking  # slow to load, and a success needs none

        prepare_masking()
        return next(filter(None, map(last_lines, tails)), "")


def _masked(text: str) -> str:
    from channels.masking import mask
    from config.client.masking import prepare_masking

    prepare_masking()
    return mask(text)


def _which(program: str) -> str | None:
    import shutil  # slow to load

    return shutil.which(program)
