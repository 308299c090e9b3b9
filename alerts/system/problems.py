"""What can be wrong with Tocsin itself, and how to mend it."""

from collections.abc import Iterable
from typing import NamedTuple


class HealthProblem(NamedTuple):
    name: str
    part: str  # the line of `doctor` that reports it
    text: str
    fix: str
    withholds_heartbeat: bool = True  # not if alerts still flow, or it would hide a later, graver problem

    def naming(self, names: Iterable[str]) -> "HealthProblem | None":
        """With the names in its text. Without any, there is no problem."""
        listed = ", ".join(sorted(names))
        return self._replace(text=self.text.format(listed)) if listed else None


DATABASE_UNWRITABLE = HealthProblem(
    "database_unwritable",
    "database",
    "The database takes no writes, so reports are refused and nothing is sent.",
    "See whether it is read-only, a standby, out of disk space, or waiting for a synchronous standby. "
    "Tocsin goes on by itself afterwards.",
)
DATABASE_LOCKED = HealthProblem(
    "database_locked",
    "database",
    "Another process is holding a lock in the database, so alerts are held up.",
    "Resume or end that process: look for a stopped `tocsin` command (state T in `ps`) or an open SQL shell.",
)
NO_WORKER = HealthProblem(
    "no_worker",
    "workers",
    "No worker is running, so nothing is being sent.",
    "Start `celery -A config worker`, or `tocsin serve` if there is no REDIS_URL. If it runs, see whether "
    "the database's disk is full. Stored reports will wait.",
)
DELIVERY_STUCK = HealthProblem(
    "delivery_stuck",
    "workers",
    "Alerts have been due to be sent for over 5 minutes.",
    "Look for errors in the workers' logs, and for a full disk under the database.",
)
REPORTS_SET_ASIDE = HealthProblem(
    "reports_set_aside",
    "workers",
    "Tocsin broke while judging some reports, so they have raised no alert.",
    "They are tried again every 10 minutes. A worker's log has the error, after “Cannot judge”.",
    withholds_heartbeat=False,
)
NO_BROKER = HealthProblem(
    "no_broker",
    "broker",
    "Redis cannot be reached. Nothing is lost, but alerts take a few seconds longer.",
    "Start Redis, and check the host and password in REDIS_URL.",
    withholds_heartbeat=False,
)
CHECKS_STOPPED = HealthProblem(
    "checks_stopped",
    "tasks",
    "Failure checks have stopped.",
    "See that a worker is running, and look for errors in its log.",
)
CHECKS_OFF = HealthProblem(
    "checks_off",
    "tasks",
    "Failure checks are switched off, or the next is over a day away.",
    "Enable Failure check under Periodic tasks, and have it run at least daily.",
)
TASKS_STOPPED = HealthProblem(
    "tasks_stopped",
    "tasks",
    "These periodic tasks have been due or failing for over 5 minutes: {}.",
    "Look for errors in the workers' logs.",
)
TASKS_OFF = HealthProblem(
    "tasks_off",
    "tasks",
    "Alerts depend on periodic tasks that are switched off, or over a day away: {}.",
    "Enable them under Periodic tasks, and check their schedules.",
)
SETTINGS_DIFFER = HealthProblem(
    "settings_differ",
    "settings",
    "Tocsin's processes disagree on {}.",
    "Give every process the same settings, and restart it. The System page shows which ones differ.",
)
CLOCK_WRONG = HealthProblem(
    "clock_wrong",
    "clock",
    "The database holds times that are in the future, so a clock is or was wrong.",
    "Set the clock of every host that runs Tocsin. Tocsin then goes on by itself.",
)
PROBLEMS = (
    DATABASE_UNWRITABLE,
    DATABASE_LOCKED,
    NO_WORKER,
    DELIVERY_STUCK,
    REPORTS_SET_ASIDE,
    NO_BROKER,
    CHECKS_STOPPED,
    CHECKS_OFF,
    TASKS_STOPPED,
    TASKS_OFF,
    SETTINGS_DIFFER,
    CLOCK_WRONG,
)
