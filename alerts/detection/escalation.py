"""Starting, stopping and moving escalations on. Any number of workers may do it at once."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial

from django.db.models import Max, Q
from django.utils import timezone

from alerts.incidents.alerts.models import Incident, State
from alerts.incidents.alerts.mutes import mute_holds
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.life import Life
from alerts.routing.escalation import facts
from alerts.routing.escalation.facts import Pair
from alerts.routing.escalation.models import Bookmark, Escalation, Policy
from alerts.routing.escalation.runs import Run, may_start, starts, wait_afresh, why_stopped
from alerts.routing.escalation.schedule import GATHERING, EscalationStep, Position, progress_together
from alerts.routing.incidents.turns import tend
from alerts.routing.resolver.steps import DueStep, queue_steps
from deliveries import log
from deliveries.codes import ReasonCode
from deliveries.db.locks import alerts_lock, outbox_lock
from deliveries.db.sql import upsert_rows, writing
from deliveries.gathering import in_portions
from deliveries.models import LogEntry

INCIDENTS_AT_ONCE = 500


def advance() -> None:
    tend()  # an acknowledgement that has run out lets its escalation resume
    last_entry = LogEntry.objects.aggregate(last=Max("id", default=0))["last"]
    read_to = Bookmark.objects.values_list("entry_id", flat=True).first()
    if Policy.objects.exists():
        _advance_all(last_entry if read_to is None else read_to)
    if read_to != last_entry:
        with writing():
            upsert_rows(Bookmark, ["id", "entry_id"], [(1, last_entry)])


def _advance_all(read_to: int) -> None:
    running = Escalation.objects.filter(due_at__isnull=False).values_list("incident", flat=True)
    wanted = facts.policies_of(Incident.objects.filter(state=State.OPEN))
    if Escalation.objects.filter(due_at__lte=timezone.now()).exists():
        regroup()  # before the lock, since it can take long after a storm
    incident_ids = sorted({*running, *(pk for pk, _ in wanted)})
    in_portions(partial(_advance, read_to), incident_ids, INCIDENTS_AT_ONCE, timezone.now())


def _advance(read_to: int, incident_ids: Collection[int]) -> None:
    with alerts_lock():  # so no step is queued for an incident that is being acknowledged
        turn = _Turn(incident_ids, timezone.now())
        turn.stop()
        turn.start(read_to)
        turn.start_unmuted()
        turn.take_due()
        turn.save()


class _Turn:
    """Of these incidents: the runs of those that are open, and of others that have yet to be stopped."""

    def __init__(self, incident_ids: Collection[int], now: datetime) -> None:
        self._now, self._policies = now, Policy.objects.in_bulk()
        self._wanted = facts.policies_of(Incident.objects.filter(id__among=incident_ids, state=State.OPEN))
        theirs = Escalation.objects.filter(incident__among=incident_ids)
        self._stored = facts.runs_of(theirs.filter(Q(due_at__isnull=False) | Q(incident__state=State.OPEN)))
        self._runs = dict(self._stored)
        self._lives: Mapping[int, Life] = facts.lives_of({pk for pk, _ in (*self._wanted, *self._runs)})

    def stop(self) -> None:
        reasons = {}
        for (pk, policy), run in self._runs.items():
            life = self._lives[pk]
            if run.due_at and ((pk, policy) not in self._wanted or run.opening != life.opening):
                self._runs[pk, policy] = run._replace(due_at=None)
                if (pk, policy) not in self._wanted:
                    why = why_stopped(life) or "the policy no longer applies"
                    reasons[pk, policy] = f'The escalation "{self._policies[policy]}" stopped: {why}'
        if not reasons:
            return
        alerts = Incident.objects.filter(id__among={pk for pk, _ in reasons}).values_list("id")
        latest, stopped = dict(alerts.annotate(Max("alerts"))), defaultdict(list)
        for (pk, _), reason in reasons.items():
            if latest[pk]:
                stopped[reason].append(log.About(latest[pk], self._lives[pk].asset_id))
        status, code = LogEntry.Status.CANCELLED, ReasonCode.ESCALATION_STOPPED
        log.write([log.Line(status, code, why, about) for why, about in stopped.items()], self._now)

    def start(self, read_to: int) -> None:
        now = self._now
        ready = [pair for pair in self._wanted if may_start(self._lives[pair[0]], self._runs.get(pair), now)]
        if not (ready and (tries := facts.tries_of({pk for pk, _ in ready}, read_to, now))):
            return
        reopened, clocks = facts.reopenings(tries), {}
        for pk, policy in ready:
            life, last = self._lives[pk], self._runs.get((pk, policy))
            if first := next(
                (one for one in tries.get(pk, ()) if starts(life, last, reopened.get(pk), one)), None
            ):
                clocks[pk, policy] = first.at
        muted = self._muted_until(clocks)
        for (pk, policy), at in clocks.items():
            self._runs[pk, policy] = Run(self._lives[pk].opening, muted.get(pk, at), timedelta(), now)

    def start_unmuted(self) -> None:
        """A clock that waits for the end of a mute starts sooner if the mute is ended early."""
        waiting = [pair for pair, run in self._runs.items() if run.due_at and run.started_at > self._now]
        muted = self._muted_until(waiting)
        for pair in waiting:
            if pair[0] not in muted:
                self._runs[pair] = self._runs[pair]._replace(started_at=self._now, due_at=self._now)

    def _muted_until(self, pairs: Collection[Pair]) -> dict[int, datetime]:
        if not pairs:
            return {}
        alerts = {alert.id: pk for pk, alert in facts.latest_alerts({pk for pk, _ in pairs}).items()}
        return {alerts[pk]: hold.until or self._now for pk, hold in mute_holds(alerts, self._now).items()}

    def take_due(self) -> None:
        now = self._now
        near = sorted((run.due_at, pair) for pair, run in self._runs.items() if run.due_at)
        if not near or near[0][0] > now:
            return
        pairs = [pair for at, pair in near if at <= now + GATHERING]
        tables = {pk: policy.timetable() for pk, policy in self._policies.items()}
        with outbox_lock():
            regroup()
            causes = facts.causes_of({pk for pk, _ in pairs})
            waiting = facts.answered(pairs, causes, now)
            for pair in waiting:
                run = self._runs[pair]
                started_at, due_at = wait_afresh(run.done, (step.after for step in tables[pair[1]]), now)
                self._runs[pair] = run._replace(
                    started_at=started_at, due_at=due_at if due_at > now else None
                )
            queue_steps(self._move_on([pair for pair in pairs if pair not in waiting], tables), causes, now)

    def _move_on(
        self, pairs: Sequence[Pair], tables: Mapping[int, Sequence[EscalationStep]]
    ) -> list[DueStep]:
        runs, due = [self._runs[pair] for pair in pairs], []
        positions = [Position(p, run.started_at, run.done) for (_, p), run in zip(pairs, runs, strict=True)]
        moves, alerts = (
            progress_together(tables, positions, self._now),
            facts.latest_alerts({pk for pk, _ in pairs}),
        )
        for (pk, policy), run, moved in zip(pairs, runs, moves, strict=True):
            self._runs[pk, policy] = run._replace(done=moved.done, due_at=moved.due_at)
            reason = f'The escalation "{self._policies[policy]}". {moved.reason}'
            if moved.steps and (alert := alerts.get(pk)):
                self._runs[pk, policy] = self._runs[pk, policy]._replace(alert_id=max(run.alert_id, alert.id))
                severity = self._lives[pk].severity
                due += [
                    DueStep(alert.id, alert.asset_id, severity, step, reason, policy, pk, run.opening)
                    for step in moved.steps
                ]
        return due

    def save(self) -> None:
        rows = [
            (*pair, run.opening, run.started_at, int(run.done.total_seconds()), run.due_at, run.alert_id)
            for pair, run in self._runs.items()
            if run != self._stored.get(pair)
        ]
        names = ["incident", "policy", "opening", "started_at", "done_seconds", "due_at", "alert_id"]
        upsert_rows(Escalation, names, rows, key_fields=2)
