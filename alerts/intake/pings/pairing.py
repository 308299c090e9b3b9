"""Which run a ping is about. A ping carries no time, and a run id only if its sender gave one."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from alerts.common.fields import MAX_ERROR
from alerts.facts.catalog.identity import AssetKey
from alerts.facts.catalog.reporter import Reporter
from alerts.facts.workflows.models import RunStatus
from channels.text import cut_error

# Below a minute, the least time between two of cron's starts. `curl -m 10 --retry 3` ends within it.
RESENT_WITHIN = timedelta(seconds=45)
# A start that later runs have overtaken for this long was killed, and no ending is its own.
ABANDONED_AFTER = timedelta(days=1)
_OUR_PREFIX = "ping-"


class Signal(StrEnum):
    START = "start"
    SUCCESS = "success"
    FAIL = "fail"
    LOG = "log"


class Ping(NamedTuple):
    workflow: AssetKey
    signal: Signal
    reporter: Reporter
    rid: str = ""
    text: str = ""  # the body, masked
    exit_status: int | None = None
    any_source: bool = False  # its address named none


@dataclass(eq=False)
class Attempt:
    run_id: str
    attempt: int
    status: str
    at: datetime
    started_at: datetime | None = None
    error: str = ""  # while it runs, what it has logged
    token: str | None = None
    is_overtaken: bool = False
    id: int | None = None  # if it is stored

    @property
    def is_running(self) -> bool:
        return self.status == RunStatus.RUNNING


def follow(attempts: list[Attempt], ping: Ping, now: datetime) -> Attempt | None:
    """Applies a ping to a workflow's attempts, which are oldest first. Returns the one that it changed."""
    known = _named(attempts, ping.rid) if ping.rid else _unfinished(attempts, ping, now)
    running = known if known and known.is_running else None
    if ping.signal == Signal.LOG:
        if not (running and ping.text):
            return None
        running.error = _joined(running.error, ping.text)
        return running

    if ping.signal == Signal.START:
        # With a run id, a start may also come just after its own ending.
        if known and now - known.at <= RESENT_WITHIN and (known.is_running or not known.started_at):
            return None
        return _add(attempts, known, ping, RunStatus.RUNNING, now)

    status = RunStatus.FAILED if ping.signal == Signal.FAIL else RunStatus.SUCCESSFUL
    error = _error(ping, running.error if running else "") if ping.signal == Signal.FAIL else ""
    if running:
        running.status, running.error, running.at = status, error, now
        return running
    # A resent ending is known by its run id, or by the start that a further run would have had.
    known = known if ping.rid else _latest_if_started(attempts, ping)
    # A failure with a new error is no repeat, however soon it comes.
    says_more = bool(known and error and ping.text not in known.error)
    if known and known.status == status and now - known.at <= RESENT_WITHIN and not says_more:
        return None
    return _add(attempts, known, ping, status, now, error)


def _named(attempts: list[Attempt], rid: str) -> Attempt | None:
    return max((one for one in attempts if one.run_id == rid), key=lambda one: one.attempt, default=None)


def _unfinished(attempts: list[Attempt], ping: Ping, now: datetime) -> Attempt | None:
    """The latest start, so that one which never ends takes no later run's ending."""
    running = [
        one
        for one in attempts
        if one.is_running and not (one.is_overtaken and now - one.at > ABANDONED_AFTER)
    ]
    unnamed = [one for one in running if one.run_id.startswith(_OUR_PREFIX)]
    # A script may give the run id with its start only. Other tools' runs are left to them.
    named = [one for one in running if one.token == ping.reporter.token and ping.signal != Signal.START]
    return next(reversed(unnamed or named), None)


def _latest_if_started(attempts: list[Attempt], ping: Ping) -> Attempt | None:
    """The run whose failure this ping may repeat. Without a run id, it would look like a new failure."""
    latest = max(reversed(attempts), key=lambda one: one.at, default=None)
    is_own = latest and latest.started_at and latest.run_id.startswith(_OUR_PREFIX)
    return latest if is_own and ping.signal == Signal.FAIL else None


def _add(
    attempts: list[Attempt], known: Attempt | None, ping: Ping, status: str, now: datetime, error: str = ""
) -> Attempt:
    new = Attempt(
        run_id=ping.rid or f"{_OUR_PREFIX}{now:%Y-%m-%dT%H:%M:%SZ}-{secrets.token_hex(4)}",
        attempt=known.attempt + 1 if known and ping.rid else 1,
        status=status,
        at=now,
        started_at=now if status == RunStatus.RUNNING else None,
        error=error,
        token=ping.reporter.token,
    )
    for earlier in attempts:
        earlier.is_overtaken = True
    attempts.append(new)
    return new


def _error(ping: Ping, logged: str) -> str:
    said = f"Exited with status {ping.exit_status}" if ping.exit_status else "The job reported a failure"
    return ping.text or logged or said


def _joined(logged: str, text: str) -> str:
    return cut_error(f"{logged}\n{text}".strip(), MAX_ERROR)
