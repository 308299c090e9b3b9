"""One reading of Tocsin's own health, for the System page, the banner, /healthz, /metrics and `doctor`."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Max, Sum

from alerts.intake.models import Backlog
from alerts.routing.models import Check
from alerts.routing.next_check import NextCheck, next_check
from alerts.system.models import Pulse, Role
from deliveries.backlog import next_due
from deliveries.models import ChannelHealth

# Only notices count: a message may rightly wait longer, for a slow receiver.
STUCK = timedelta(minutes=5)


class Problem(NamedTuple):
    name: str
    text: str
    fix: str


NO_WORKER = Problem(
    "no_worker",
    "No worker is running, so nothing is being sent.",
    "Start `celery -A config worker`, or `tocsin serve` if there is no REDIS_URL. If it runs, see whether "
    "the database's disk is full. Stored reports will wait.",
)
NO_SCHEDULER = Problem(
    "no_scheduler",
    "No scheduler is running, so nothing is checked, polled or escalated.",
    "Start `celery -A config beat`, or `tocsin serve` if there is no REDIS_URL.",
)
CHECKS_STOPPED = Problem(
    "checks_stopped",
    "Failure checks have stopped.",
    "See that `celery -A config beat` and a worker are running, and that both reach the broker.",
)
CHECKS_OFF = Problem(
    "checks_off",
    "Failure checks are switched off.",
    "Enable Failure check under Periodic tasks.",
)
DELIVERY_STUCK = Problem(
    "delivery_stuck",
    "Notices have been due for over 5 minutes.",
    "Look for errors in the workers' logs, and for a full disk under the database.",
)
PROBLEMS = (NO_WORKER, NO_SCHEDULER, CHECKS_STOPPED, CHECKS_OFF, DELIVERY_STUCK)


@dataclass(frozen=True)
class Status:
    now: datetime
    last_check: datetime | None
    next_check: NextCheck
    notice_due_since: datetime | None
    message_due_since: datetime | None
    unjudged: int
    processes: list[Pulse]
    failing_channels: list[ChannelHealth]

    def running(self, role: Role) -> int:
        return sum(process.role == role for process in self.processes)

    def seconds_since(self, moment: datetime | None) -> float:
        return (self.now - moment).total_seconds() if moment else 0

    @property
    def problems(self) -> list[Problem]:
        working = bool(self.running(Role.WORKER))
        found = {
            NO_WORKER: not working,
            NO_SCHEDULER: not self.running(Role.SCHEDULER),
            CHECKS_STOPPED: self.next_check.overdue,
            CHECKS_OFF: self.next_check.at is None,
            DELIVERY_STUCK: working and self.seconds_since(self.notice_due_since) > STUCK.total_seconds(),
        }
        return [problem for problem in PROBLEMS if found[problem]]


def read_status(now: datetime) -> Status:
    due = next_due()
    failing = ChannelHealth.objects.filter(failing_since__isnull=False, channel__active=True)
    return Status(
        now=now,
        last_check=Check.objects.aggregate(last=Max("at"))["last"],
        next_check=next_check(now),
        notice_due_since=due.notice if due.notice and due.notice <= now else None,
        message_due_since=due.message if due.message and due.message <= now else None,
        unjudged=Backlog.objects.aggregate(facts=Sum("size", default=0))["facts"],
        processes=list(Pulse.objects.alive(now).order_by("role", "process")),
        failing_channels=list(failing.select_related("channel").order_by("failing_since")),
    )
