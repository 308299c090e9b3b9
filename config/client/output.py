"""Passing a job's output on unchanged while remembering how it ends."""

import os
import select
import stat
import subprocess
import time
from contextlib import suppress
from datetime import timedelta
from threading import Thread

STDOUT, STDERR = 1, 2
TAIL_BYTES = 64 * 1024
ERROR_LINES = 40
ERROR_LENGTH = 4000
LARGEST_PIPE = 1024 * 1024
# A `tee` inside the job writes its last lines just after the job has gone.
LINGER = timedelta(milliseconds=200)
_POLL_MILLISECONDS = 50


class Relay(Thread):
    """Copies a new pipe, whose writing end is `inlet`, to one of our own streams."""

    def __init__(self, target: int) -> None:
        super().__init__(daemon=True)
        self.target = target
        self.tail = b""
        self.write_error: OSError | None = None
        self._outlet, self.inlet = os.pipe()
        self._leave_at: float | None = None

    def job_ended(self) -> None:
        self._leave_at = time.monotonic() + LINGER.total_seconds()

    def run(self) -> None:
        try:
            if self._copy():
                self._hand_over()
        except BrokenPipeError:
            pass
        except OSError as error:
            self.write_error = error
        finally:
            os.close(self._outlet)  # a job that writes on gets SIGPIPE, as it would without us

    def _copy(self) -> bool:
        """Returns whether something that the job left running still holds the pipe."""
        poller = select.poll()
        poller.register(self._outlet, select.POLLIN)
        if stat.S_ISFIFO(os.fstat(self.target).st_mode):
            poller.register(self.target, 0)  # wakes us when its reader goes
        overtime_bytes = 0
        while True:
            overtime = self._leave_at is not None and time.monotonic() > self._leave_at
            ready = dict(poller.poll(0 if overtime else _POLL_MILLISECONDS))
            # Past a pipe's worth, the bytes cannot be the job's own.
            if overtime and (not ready or overtime_bytes > LARGEST_PIPE):
                return True
            if self._outlet in ready:
                if not (chunk := os.read(self._outlet, TAIL_BYTES)):
                    return False
                self.tail = self.tail[len(chunk) - TAIL_BYTES :] + chunk if len(chunk) < TAIL_BYTES else chunk
                overtime_bytes += len(chunk) if overtime else 0
                self._write(chunk)
            elif ready:
                return False

    def _write(self, chunk: bytes) -> None:
        rest = memoryview(chunk)
        while rest:
            try:
                rest = rest[os.write(self.target, rest) :]
            except BlockingIOError:
                select.select([], [self.target], [])
            except OSError as error:
                # Programs carry on when their diagnostics cannot be written.
                if self.target == STDOUT or isinstance(error, BrokenPipeError):
                    raise
                return

    def _hand_over(self) -> None:
        """Closing the pipe would kill a background process at its next write, so `cat` takes our place."""
        with suppress(OSError):
            subprocess.Popen(
                ["cat"],
                stdin=self._outlet,
                stdout=self.target,
                stderr=subprocess.DEVNULL,
                env={"PATH": os.defpath},
                start_new_session=True,
            )


def open_relays() -> dict[int, Relay]:
    """A relay for each stream that can be watched without changing how the job behaves."""
    streams = [stream for stream in (STDOUT, STDERR) if _is_open(stream)]
    if os.isatty(STDOUT):
        streams.remove(STDOUT)  # behind a pipe, programs buffer their output and drop their colours
    if len(streams) == 2 and os.path.sameopenfile(STDOUT, STDERR):
        return dict.fromkeys(streams, Relay(STDOUT))  # one pipe keeps the lines of `2>&1` in order
    return {stream: Relay(stream) for stream in streams}


def _is_open(stream: int) -> bool:
    try:
        return os.get_inheritable(stream)
    except OSError:
        return False


def last_lines(tail: bytes) -> str:
    """The end of the output, with the line that names the error even if that came earlier."""
    # Slow to load, and a success needs neither.
    from channels.masking import mask
    from channels.text import clean, cut_error, headline_as_written, names_an_error

    lines = mask(clean(tail.decode(errors="replace"))).strip().splitlines()
    if len(tail) >= TAIL_BYTES and len(lines) > 1:
        # It lost its start, and perhaps with it what marked a secret.
        lines[0] = lines[0].partition(" ")[2]
        if not names_an_error(lines[0]):
            del lines[0]
    last = "\n".join(lines[-ERROR_LINES:])
    named = headline_as_written("\n".join(lines))
    if named not in last and (names_an_error(named) or named != lines[0]):  # the first line is only a guess
        last = f"{named}\n[…]\n{last}"
    return cut_error(last, ERROR_LENGTH)
