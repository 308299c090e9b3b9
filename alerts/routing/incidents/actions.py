"""People's work on incidents. Pages, the API, Slack's buttons and pagers' answers all come through here.

Each takes any number of ids, and returns those that it changed.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import F, Max, Q, QuerySet
from django.utils import timezone

from alerts.accounts.audit.trail import Action, AuditedRow, record
from alerts.accounts.models import User
from alerts.common.durations import spell_duration
from alerts.incidents import storing
from alerts.incidents.alerts.models import Activity, Alert, Incident, State, Telling
from alerts.incidents.causes.models import Follower, note_change
from alerts.incidents.causes.regroup import regroup, relink
from alerts.incidents.life import ACKNOWLEDGED_FOR, Life
from alerts.incidents.storing import Entry
from alerts.routing.incidents import turns
from alerts.routing.incidents.assigning import tell_assignee
from channels.message import Topic
from channels.text import clean
from deliveries import covering, outbox
from deliveries.db.locks import alerts_lock, outbox_lock
from deliveries.gathering import in_portions


def acknowledge(
    ids: Collection[int], by: str, note: str = "", length: timedelta = ACKNOWLEDGED_FOR
) -> list[int]:
    """One that is acknowledged already is taken over, and its time starts again."""
    done: list[int] = []

    def take_on(some: Collection[int]) -> None:
        with alerts_lock(), outbox_lock():
            now, lives = timezone.now(), storing.load(_unresolved(some))
            _cover(lives, by, note, f"Acknowledged by {by}", now)
            carry_out_acknowledging(lives, by, length, note, now)
            _audit(Action.ACKNOWLEDGED, lives, by, note, {"for": (None, spell_duration(length))})
            _acknowledge_followers(lives, now)
        done.extend(life.id for life in lives)

    regroup()  # before the locks, since it can take long after a storm
    in_portions(take_on, sorted(set(ids)), turns.INCIDENTS_AT_ONCE, timezone.now())
    return done


def carry_out_acknowledging(
    lives: Sequence[Life], by: str, length: timedelta | None, note: str, now: datetime
) -> None:
    for life in lives:
        life.acknowledge(by, length, now)
    storing.save(lives)
    detail = f"For {spell_duration(length)}" if length else "Until its next failure"
    taken = [life for life in lives if not life.resolved_at]
    _write(Activity.Action.ACKNOWLEDGED, taken, by, detail, note, now, until=now + length if length else None)
    turns.announce(taken, Topic.ACKNOWLEDGED, now)
    ended = [life for life in lives if life.resolved_at]
    _write(Activity.Action.RESOLVED, ended, by, "Acknowledging drift resolves it", note, now)
    turns.end_alerts(ended, now)


def _acknowledge_followers(causes: Sequence[Life], now: datetime) -> None:
    """A follower that paged before its cause was known stops paging where the cause was heard of too."""
    regroup()
    both = Telling.objects.filter(
        incident__following__cause__among={life.id for life in causes},
        incident__state=State.OPEN,
        spared=False,
        incident__following__cause__tellings__channel_id=F("channel_id"),
        incident__following__cause__tellings__address=F("address"),
    )
    if rows := dict(both.values_list("notice", "alert")):
        outbox.announce(set(rows.values()), Topic.ACKNOWLEDGED, now, Q(id__among=rows))


def resolve(ids: Collection[int], by: str, note: str = "") -> list[int]:
    """Its followers go with it. One that fails again is news.

    A destination that has not heard of the cause still gets what the followers hold for it.
    """
    regroup()  # before the locks too, since it can take long after a storm
    with alerts_lock(), outbox_lock():
        regroup()
        now = timezone.now()
        asked = set(_unresolved(ids).values_list("id", flat=True))
        followers = set(Follower.objects.filter(cause__among=asked).values_list("incident", flat=True))
        lives = storing.load(_unresolved(asked | followers))
        lives.sort(key=lambda life: life.id in followers)  # backtests replay the timeline in its order
        _cover([life for life in lives if life.id not in followers], by, note, f"Resolved by {by}", now)
        _end(lives, by, note, now)
        _write(Activity.Action.RESOLVED, [life for life in lives if life.id in asked], by, "", note, now)
        others = [life for life in lives if life.id not in asked]
        _write(Activity.Action.RESOLVED, others, by, "With its cause", "", now)
    return sorted(asked)


def resolve_retired(asset_ids: Collection[int], by: str, now: datetime) -> None:
    """Followers stay open: their assets are still in use, and still broken."""
    with alerts_lock(), outbox_lock():
        if lives := storing.load(Incident.objects.filter(asset__among=asset_ids, resolved_at=None)):
            _cover(lives, by, "", f"Resolved by {by}", now)
            _end(lives, by, "", now)
            _write(Activity.Action.RESOLVED, lives, by, "Its asset was retired", "", now)


def resolve_expected(alert: Alert, by: str, note: str, teach: Callable[[], object]) -> None:
    """Its incident ends in their name before `teach` can end it as a recovery, while the alert still stands.

    Followers stay open: that a load was expected does not mend the tests that failed on it.
    """
    with alerts_lock(), outbox_lock():
        now, lives = timezone.now(), storing.load(_unresolved([alert.incident_id or 0]))
        _cover(lives, by, note, f"Marked as expected by {by}", now)
        _end(lives, by, note, now, meanwhile=teach)
        _note_expected(Activity.Action.RESOLVED, alert, by, note, now)


def note_expected(alert: Alert, by: str, note: str) -> None:
    """For one whose incident is over, or goes on."""
    with alerts_lock():
        _note_expected(Activity.Action.COMMENTED, alert, by, note, timezone.now())


def _note_expected(action: str, alert: Alert, by: str, note: str, now: datetime) -> None:
    if alert.incident_id:
        storing.write_timeline(
            [Entry(alert.incident_id, action, by, f"Alert {alert.pk} was expected", note)], now
        )
    record(Action.CHANGED, Alert, [AuditedRow(alert.pk, alert.title, {"expected": (False, True)})], by)


def _end(
    lives: Sequence[Life], by: str, note: str, now: datetime, meanwhile: Callable[[], object] | None = None
) -> None:
    for life in lives:
        life.resolve(now, by)
    storing.save(lives)
    if meanwhile:
        meanwhile()
    turns.end_alerts(lives, now)
    _audit(Action.RESOLVED, lives, by, note)


def reopen(ids: Collection[int], by: str, note: str = "") -> list[int]:
    """Also undoes an acknowledgement. Raises ValidationError if the problem has a newer incident."""
    with alerts_lock():
        now = timezone.now()
        asked = Incident.objects.filter(id__among=ids).exclude(state=State.OPEN)
        lives = storing.load(asked)
        _refuse_if_succeeded_by_another(lives)
        together = Incident.objects.filter(
            following__cause__in=asked.exclude(resolved_by=""), resolved_at=F("following__cause__resolved_at")
        )
        followers = storing.load(together.exclude(id__among=ids))
        taken = _unresolved_by_problem(followers)
        followers = [life for life in followers if (life.asset_id, life.problem) not in taken]
        _reopen_alerts([*lives, *followers])
        if ends := [at for life in (*lives, *followers) if (at := life.recovered_at or life.resolved_at)]:
            note_change(min(ends))  # what has failed since may follow from them after all
        for life in (*lives, *followers):
            life.reopen()
        storing.save([*lives, *followers])
        turns.remind([*lives, *followers], now)
        _write(Activity.Action.REOPENED, lives, by, "", note, now)
        _write(Activity.Action.REOPENED, followers, by, "With its cause", "", now)
        _audit(Action.REOPENED, [*lives, *followers], by, note)
    return [life.id for life in lives]


def _refuse_if_succeeded_by_another(lives: Sequence[Life]) -> None:
    taken = _unresolved_by_problem(lives)
    for life in reversed(lives):
        if (other := taken.setdefault((life.asset_id, life.problem), life.id)) != life.id:
            raise ValidationError(
                f"Incident {life.id} cannot be reopened, because incident {other} has the same problem now."
            )


def _unresolved_by_problem(lives: Sequence[Life]) -> dict[tuple[int, str], int]:
    found = Incident.objects.filter(asset__among={life.asset_id for life in lives}, resolved_at=None)
    return {(asset_id, problem): pk for pk, asset_id, problem in found.values_list("id", "asset", "problem")}


def _reopen_alerts(lives: Sequence[Life]) -> None:
    """So that the next recovery has something to end: those resolved by hand, and at least the latest."""
    over = turns.alerts_of([life for life in lives if life.resolved_at or life.recovered_at])
    latest = [pk for _, pk in over.values_list("incident").annotate(Max("id"))]
    by_hand = Q(resolved_at=F("incident__resolved_at"), incident__resolved_by__gt="")
    ids = list(over.filter(Q(id__among=latest) | by_hand).values_list("id", flat=True))
    Alert.objects.filter(id__among=ids).update(state=State.OPEN, resolved_at=None, recovered_at=None)


def assign(ids: Collection[int], to: User | None, by: str, note: str = "") -> list[int]:
    """Raises ValidationError for an inactive user. Show the assigner `assigning.warning_about` afterwards."""
    if to and not to.is_active:
        raise ValidationError(f"{to.email} is no longer an active user, and so can be assigned nothing.")
    with alerts_lock():
        now = timezone.now()
        incidents = Incident.objects.filter(id__among=ids).exclude(assignee=to)
        before, lives = dict(incidents.values_list("id", "assignee__email")), storing.load(incidents)
        Incident.objects.filter(id__among=before).update(assignee=to)
        name = to.email if to else None
        _write(Activity.Action.ASSIGNED, lives, by, f"To {name or 'nobody'}", note, now)
        tell_assignee(before, to, by, now)
        rows = [AuditedRow(life.id, life.title, {"assignee": (before[life.id], name)}) for life in lives]
        record(Action.CHANGED, Incident, rows, by)
    return list(before)


def comment(ids: Collection[int], by: str, text: str) -> list[int]:
    if not clean(text).strip():
        raise ValidationError("A comment needs some text.")
    with alerts_lock():
        lives = storing.load(Incident.objects.filter(id__among=ids))
        _write(Activity.Action.COMMENTED, lives, by, "", text, timezone.now())
        _audit(Action.COMMENTED, lives, by, text)
    return [life.id for life in lives]


def change_severity(ids: Collection[int], severity: str, by: str, note: str = "") -> list[int]:
    with alerts_lock():
        lives = storing.load(Incident.objects.filter(id__among=ids).exclude(severity=severity))
        Incident.objects.filter(id__among=[life.id for life in lives]).update(severity=severity)
        action = Activity.Action.SEVERITY_CHANGED
        _write(action, lives, by, f"To {severity}", note, timezone.now(), severity=severity)
        rows = [AuditedRow(life.id, life.title, {"severity": (life.severity, severity)}) for life in lives]
        record(Action.CHANGED, Incident, rows, by)
    return [life.id for life in lives]


def detach(ids: Collection[int], by: str, note: str = "") -> list[int]:
    """It follows nothing from now on, and whoever was spared it or its own followers is told."""
    with alerts_lock(), outbox_lock():
        regroup()
        now = timezone.now()
        causes = dict(Follower.objects.filter(incident__among=ids).values_list("incident", "cause"))
        lives = storing.load(Incident.objects.filter(id__among=causes))
        Incident.objects.filter(id__among=causes).update(detached=True)
        relink(causes)
        regroup()  # which gives it followers of its own
        moved = Q(incident__among=causes) | Q(incident__following__cause__among=causes)
        turns.tell_spared(Telling.objects.filter(moved, spared=True), now)
        action, note = Activity.Action.DETACHED, clean(note).strip()
        entries = [Entry(pk, action, by, f"From incident {cause}", note) for pk, cause in causes.items()]
        storing.write_timeline(entries, now)
        rows = [AuditedRow(life.id, life.title, {"cause": (causes[life.id], None)}) for life in lives]
        record(Action.CHANGED, Incident, rows, by)
    return list(causes)


def _unresolved(ids: Collection[int]) -> QuerySet[Incident]:
    return Incident.objects.filter(id__among=ids, resolved_at=None)


def _cover(lives: Sequence[Life], by: str, note: str, reason: str, now: datetime) -> None:
    """Nothing that these incidents hold so far is sent afterwards, but to webhooks."""
    alerts = turns.alerts_of(lives).filter(covered_at=None, acknowledged_at=None)
    covering.cover_unsent(list(alerts.values_list("id", flat=True)), reason, now)
    alerts.update(covered_at=now)
    open_alerts = turns.alerts_of(lives).filter(state=State.OPEN)
    open_alerts.update(state=State.ACKNOWLEDGED, acknowledged_by=by, note=clean(note).strip())


def _write(
    action: str, lives: Sequence[Life], by: str, detail: str, note: str, now: datetime, **data: Any
) -> None:
    note = clean(note).strip()
    storing.write_timeline([Entry(life.id, action, by, detail, note, **data) for life in lives], now)


def _audit(
    action: Action, lives: Sequence[Life], by: str, note: str, changes: Mapping[str, tuple[Any, Any]] = {}
) -> None:
    noted = {"note": (None, clean(note).strip())} if note.strip() else {}
    record(action, Incident, [AuditedRow(life.id, life.title, {**changes, **noted}) for life in lives], by)
