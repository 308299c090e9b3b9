"""One reading of Tocsin's own health, for the System page, the banner, /healthz, /metrics and `doctor`."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import Count, Max, Sum

from alerts.common.periodic.built_in import CHECK_TASK, vital_tasks
from alerts.common.periodic.schedule import Scheduled, read_schedule
from alerts.detection.check.models import Check
from alerts.detection.check.next_check import NextCheck, next_check
from alerts.facts.backlog.models import Backlog
from alerts.system import problems, pulse
from alerts.system.clock import times_ahead
from alerts.system.database import DatabaseState, read_condition
from alerts.system.models import ProcessRole, Pulse
from alerts.system.problems import HealthProblem
from alerts.system.shared_settings import disagreements
from deliveries.backlog import Due, next_due
from deliveries.models import ChannelHealth, Envelope, LogEntry

STUCK = timedelta(minutes=5)
_LONGEST_DAY = timedelta(hours=25)  # when the clocks go back


@dataclass(frozen=True)
class Status:
    now: datetime
    database: DatabaseState
    times_ahead: bool
    last_check: datetime | None
    schedule: list[Scheduled]
    notice_due_since: datetime | None
    message_due_since: datetime | None
    delivery_stuck: bool
    unjudged: int
    set_aside: int
    processes: list[Pulse]
    failing_channels: list[ChannelHealth]

    def running(self, role: ProcessRole) -> int:
        return sum(process.role == role for process in self.processes)

    def seconds_since(self, moment: datetime | None) -> float:
        return (self.now - moment).total_seconds() if moment else 0

    @property
    def next_check(self) -> NextCheck:
        return next_check(self.now, self.schedule)

    @property
    def broker_up(self) -> bool:
        return all(process.reaches_broker for process in self.processes)

    @cached_property
    def disagreements(self) -> dict[str, list[list[Pulse]]]:
        return disagreements(self.processes)

    @cached_property
    def problems(self) -> list[HealthProblem]:
        # No pulse or turn can be stored then, so the rest would only blame the workers.
        if not self.database.takes_reports:
            return [problems.DATABASE_LOCKED if self.database.locked else problems.DATABASE_UNWRITABLE]
        working = bool(self.running(ProcessRole.WORKER))
        found = [
            self.database.locked and problems.DATABASE_LOCKED,
            not working and problems.NO_WORKER,
            working and self.delivery_stuck and problems.DELIVERY_STUCK,
            self.set_aside and problems.REPORTS_SET_ASIDE,
            not self.broker_up and problems.NO_BROKER,
            self.next_check.overdue and problems.CHECKS_STOPPED,
            CHECK_TASK not in self._tasks_on and problems.CHECKS_OFF,
            working and problems.TASKS_STOPPED.naming(self._stopped_tasks()),
            problems.TASKS_OFF.naming(self._tasks_switched_off()),
            problems.SETTINGS_DIFFER.naming(self.disagreements),
            self.times_ahead and problems.CLOCK_WRONG,
        ]
        return [problem for problem in found if isinstance(problem, HealthProblem)]

    def _stopped_tasks(self) -> list[str]:
        """Housekeeping may take long, and so counts only if it fails. The check has a problem of its own."""
        late = [task for task in self.schedule if task.is_late(self.now) and task.row.task != CHECK_TASK]
        return [task.row.name for task in late if task.error or task.row.task in vital_tasks()]

    @property
    def _tasks_on(self) -> set[str]:
        """One whose next turn is over a day away is as good as off, unless a wrong clock put it there."""
        horizon = self.now + _LONGEST_DAY
        return {
            task.row.task
            for task in self.schedule
            if task.next_at and (task.next_at <= horizon or self.times_ahead)
        }

    def _tasks_switched_off(self) -> list[str]:
        on = {CHECK_TASK, *self._tasks_on}
        return [name for task, name in vital_tasks().items() if task not in on]


def read_status(now: datetime) -> Status:
    due = next_due()
    failing = ChannelHealth.objects.filter(failing_since__isnull=False, channel__active=True)
    processes = list(Pulse.objects.alive(now).order_by("role", "process"))
    database = read_condition(written_lately=any(now - p.at < 3 * pulse.INTERVAL for p in processes))
    backlog = Backlog.objects.aggregate(facts=Sum("size", default=0), set_aside=Count("retry_at"))
    return Status(
        now=now,
        database=database._replace(read_only=database.read_only or pulse.refused.is_set()),
        times_ahead=bool(times_ahead(now)),
        last_check=Check.objects.aggregate(last=Max("at"))["last"],
        schedule=read_schedule(),
        notice_due_since=due.notice if due.notice and due.notice <= now else None,
        message_due_since=due.message if due.message and due.message <= now else None,
        delivery_stuck=_is_stuck(due, now),
        unjudged=backlog["facts"],
        set_aside=backlog["set_aside"],
        processes=processes,
        failing_channels=list(failing.select_related("channel").order_by("failing_since")),
    )


def _is_stuck(due: Due, now: datetime) -> bool:
    """A message may rightly wait for long, but only for its own channel, or behind others being tried."""
    if due.notice and due.notice < now - STUCK:
        return True
    if min(due.message or now, due.lease or now) >= now - STUCK:
        return False
    paused = ChannelHealth.objects.filter(next_send_at__gt=now - STUCK).values("pk")
    if not Envelope.objects.filter(due_at__lt=now - STUCK).exclude(channel__in=paused).exists():
        return False
    return not LogEntry.objects.filter(at__gte=now - STUCK, attempt__isnull=False).exists()
