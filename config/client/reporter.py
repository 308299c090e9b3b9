"""Getting reports to the server within a deadline, or else keeping them for next time."""

import time
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from threading import Event, Lock, Thread

from config.client.environment import client_settings
from config.client.retrier import LONGEST, start_retrier
from config.client.server import InvalidError, NotStoredError, Report, Server, UnavailableError
from config.client.spool import Spool
from config.home import DEFAULT_ADDRESS, data_folder

PATIENCE = timedelta(seconds=5)
ANNOUNCE_AGAIN_AFTER = timedelta(seconds=30)
WAIT_FOR_ANNOUNCEMENT = timedelta(seconds=1)


class ReportSender:
    """Requests run on daemon threads, so that nothing (not even DNS) can outlast the deadline."""

    def __init__(self, server: Server, spool: Spool, retry_for: timedelta = timedelta()) -> None:
        self.server = server
        self.spool = spool
        self.retry_for = retry_for
        self.has_lost_one = False  # of those given to `deliver`: neither stored nor kept
        self._announced = Event()
        self._announced.set()
        self._superseded = Event()
        self._sending_backlog = Lock()
        self._remarks: list[str] = []

    @classmethod
    def from_environment(cls) -> "ReportSender":
        settings = client_settings()
        url, token, home, minutes = (
            (settings.get(f"TOCSIN_{name}") or "").strip()
            for name in ("URL", "TOKEN", "HOME", "RETRY_MINUTES")
        )
        server = Server(url or DEFAULT_ADDRESS, token)
        return cls(server, Spool(data_folder(home), server.address), _retry_length(minutes))

    def announce(self, report: Report) -> None:
        """Send a report in the background, trying until `deliver` supersedes it. It is never kept."""
        self._announced.clear()
        Thread(target=self._announce, args=(report,), daemon=True).start()

    def deliver(self, reports: Sequence[Report], patience: timedelta = PATIENCE) -> str | None:
        """Send these reports, then any kept ones. Returns one line on what went wrong, if anything did."""
        self._superseded.set()
        deadline = time.monotonic() + patience.total_seconds()
        # Kept first, since whoever stopped the job may kill us next.
        unsent: list[tuple[Report, Path | None]] = []
        disk_error = None
        for report in reports:
            try:
                unsent.append((report, self.spool.keep(report)))
            except OSError as error:
                unsent.append((report, None))
                disk_error = error.strerror
        causes = [f"{self.server.address} did not answer in {patience.total_seconds():g} s"]
        sender = Thread(target=self._send, args=(unsent, causes), daemon=True)
        sender.start()
        sender.join(max(0, deadline - time.monotonic()))

        # A sender that is still busy has kept reports left, if not these.
        retrying = (unsent or sender.is_alive()) and start_retrier(self.server, self.spool, self.retry_for)
        remarks = self._remarks.copy()
        if unsent and disk_error:
            self.has_lost_one = True
            remarks.insert(
                0, f"{causes[-1]}. The report is lost: cannot write to {self.spool.folder} ({disk_error})."
            )
        elif unsent:
            when = "as soon as possible" if retrying else "next time"
            remarks.insert(0, f"{causes[-1]}. The report is kept and will be sent {when}.")
        if remarks and not disk_error and (dropped := self.spool.trim()):
            remarks.insert(1, f"{self.spool.folder} is full; oldest reports dropped: {dropped}.")
        return " ".join(remarks[:3]) or None

    def _announce(self, report: Report) -> None:
        while True:
            try:
                self.server.post(report)
                break
            except NotStoredError as error:
                self._announced.set()
                if isinstance(error, InvalidError) or self._superseded.wait(
                    ANNOUNCE_AGAIN_AFTER.total_seconds()
                ):
                    return
        self._announced.set()
        self.send_backlog(until=self._superseded)

    def _send(self, unsent: list[tuple[Report, Path | None]], causes: list[str]) -> None:
        # Any order is harmless, but a start that arrives before its end reads better.
        self._announced.wait(WAIT_FOR_ANNOUNCEMENT.total_seconds())
        while unsent:
            try:
                self.has_lost_one |= not self._send_one(*unsent[0], called="The report")
            except NotStoredError as error:
                causes.append(str(error))
                return
            del unsent[0]
        self.send_backlog()

    def send_backlog(self, until: Event | None = None) -> None:
        with self._sending_backlog:
            for path in self.spool.waiting():
                if until and until.is_set():
                    return
                try:
                    if report := self.spool.read(path):
                        self._send_one(report, path, called="An earlier report")
                except UnavailableError:
                    return
                except NotStoredError:
                    continue  # one report that upsets the server must not hold up the rest

    def _send_one(self, report: Report, path: Path | None, called: str) -> bool:
        """Returns whether the server took it."""
        try:
            self.server.post(report)
        except InvalidError as error:
            where = f"; it is in {self.spool.set_aside(path)}" if path else ""
            self._remarks.append(f"{error}. {called} will not be sent again{where}.")
            return False
        if path:
            self.spool.forget(path)
        return True


def _retry_length(minutes: str) -> timedelta:
    """A mistyped value must not cost the job its report."""
    try:
        return max(timedelta(), min(timedelta(minutes=float(minutes)), LONGEST))
    except (ValueError, OverflowError):
        return LONGEST
