"""Carrying out what has become of incidents: their alerts, their timelines, and who is told.

All but `tend` join a transaction that holds the alerts' lock.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from alerts.incidents import storing
from alerts.incidents.alerts.models import STANDING_KINDS, Alert, Incident, State, Telling, alert_rows
from alerts.incidents.causes.models import note_ending
from alerts.incidents.life import HEALTHY_FOR, Life, Turn
from alerts.incidents.news import is_left_behind
from alerts.incidents.storing import Entry
from alerts.routing.following.sifting import release_recoveries
from alerts.routing.resolver.routes import routes_afresh
from channels.message import Topic
from deliveries import covering, log, outbox
from deliveries.codes import ReasonCode
from deliveries.db.locks import alerts_lock, outbox_lock
from deliveries.gathering import gathering, in_portions
from deliveries.models import LogEntry
from deliveries.queueing import enqueue

INCIDENTS_AT_ONCE = 1_000


def carry_out(turns: Sequence[tuple[Life, Turn]], now: datetime) -> None:
    """For incidents that have been saved."""
    storing.write_timeline([Entry.of(life, turn) for life, turn in turns], now)
    announce([life for life, turn in turns if turn.resolves and life.resolved_at], Topic.RESOLVED, now)
    remind([life for life, turn in turns if turn is Turn.RAN_OUT], now)


def settle(incident_ids: Collection[int], now: datetime) -> set[int]:
    """Alerts of these incidents have resolved. Returns those whose recovery is not to be announced yet."""
    lives = storing.load(Incident.objects.filter(id__among=incident_ids, resolved_at=None))
    ongoing = Alert.objects.unresolved().filter(incident__among=incident_ids).values_list("incident")
    healthy = {life.id for life in lives} - {pk for (pk,) in ongoing.distinct()}
    alerts = Alert.objects.filter(incident__among=healthy).values_list("incident")
    since = dict(alerts.annotate(at=Max(Coalesce("recovered_at", "resolved_at"))))
    changed = [life for life in lives if life.id in healthy]
    turns = [(life, turn) for life in changed for turn in life.recover(since.get(life.id, now), now)]
    storing.save(changed)
    carry_out(turns, now)
    return {life.id for life in lives if life.flapping}


def tend() -> None:
    """What time alone does: flapping ends, and acknowledgements run out."""
    now = timezone.now()
    release_recoveries(now)
    due = Incident.objects.filter(
        Q(acknowledged_until__lte=now) | Q(recovered_at__lte=now - HEALTHY_FOR, resolved_at=None)
    )
    spared = Telling.objects.filter(
        Q(incident__following=None, incident__state=State.OPEN)
        | Q(incident__state=State.RESOLVED)
        | Q(id__among=_left_behind(now)),
        spared=True,
    )

    def pass_time(ids: Collection[int]) -> None:
        with alerts_lock():
            lives = storing.load(due.filter(id__among=ids))
            turns = [(life, turn) for life in lives for turn in life.pass_time(now)]
            storing.save(lives)
            with gathering(None):  # a recovery that was kept back could follow its asset's next failure
                carry_out([(life, turn) for life, turn in turns if turn.resolves], now)
            carry_out([(life, turn) for life, turn in turns if not turn.resolves], now)

    in_portions(pass_time, sorted(due.values_list("id", flat=True)), INCIDENTS_AT_ONCE, now)
    if spared.exists():
        with alerts_lock():
            tell_spared(spared, now)


def _left_behind(now: datetime) -> list[int]:
    """The ids of spared tellings."""
    tellings = Telling.objects.annotate(cause=F("incident__following__cause"))
    names = ("id", "incident", "cause", "channel_id", "address")
    outlasting = tellings.filter(
        spared=True,
        incident__kind__in=sorted(STANDING_KINDS),
        incident__following__cause__resolved_at__isnull=False,
    )
    if not (spared := list(outlasting.values_list(*names, named=True))):
        return []
    kin = tellings.filter(spared=False, incident__following__cause__among={one.cause for one in spared})
    heard = list(kin.values_list(*names, named=True))
    ids = {pk for one in (*spared, *heard) for pk in (one.incident, one.cause)}
    lives = {life.id: life for life in storing.load(Incident.objects.filter(id__among=ids))}
    told = defaultdict(list)
    for one in heard:
        told[one.cause, one.channel_id, one.address].append(lives[one.incident])
    return [
        one.id
        for one in spared
        if is_left_behind(
            lives[one.incident], lives[one.cause], told[one.cause, one.channel_id, one.address], now
        )
    ]


def tell_spared(spared: QuerySet[Telling], now: datetime) -> None:
    """What was left out as a follower is sent once nothing stands in its place."""
    with outbox_lock():
        covering.uncover(
            list(spared.filter(incident__state=State.OPEN).values_list("notice", flat=True)), now
        )
        Telling.objects.filter(id__among=list(spared.values_list("id", flat=True))).delete()


def alerts_of(lives: Collection[Life]) -> QuerySet[Alert]:
    return Alert.objects.filter(incident__among={life.id for life in lives})


def announce(lives: Collection[Life], topic: Topic, now: datetime) -> None:
    if lives:
        outbox.announce(list(alerts_of(lives).values_list("id", flat=True)), topic, now)
        if topic == Topic.RESOLVED:
            release_recoveries(now)


def end_alerts(lives: Collection[Life], now: datetime) -> None:
    """Of incidents that someone has resolved."""
    if lives:
        note_ending(alerts_of(lives))
        alerts_of(lives).filter(resolved_at=None).update(state=State.RESOLVED, resolved_at=now)
        announce(lives, Topic.RESOLVED, now)


def remind(lives: Collection[Life], now: datetime) -> None:
    """One message on each reopened incident, about its latest alert, to all who hear of that."""
    if not lives:
        return
    acknowledged = alerts_of(lives).filter(resolved_at=None).exclude(state=State.OPEN, acknowledged_by="")
    covered_at = Coalesce("covered_at", "acknowledged_at")
    acknowledged.update(state=State.OPEN, covered_at=covered_at, acknowledged_at=None, acknowledged_by="")
    later = Alert.objects.unresolved().filter(incident=OuterRef("incident"), id__gt=OuterRef("id"))
    latest = alerts_of(lives).filter(~Exists(later), resolved_at=None)
    openings = {life.id: life.opening for life in lives}
    opening_of = {pk: openings[incident_id] for pk, incident_id in latest.values_list("id", "incident")}
    alerts = alert_rows(latest)
    found = routes_afresh(alerts, now)
    routes = [route.of_reopening(opening_of[route.alert_id], now) for route in found if route.channel.active]
    if enqueue(routes, now):
        outbox.wake_up.send()
    reached = {route.alert_id for route in routes}
    if unheard := [log.About(a.id, a.asset_id) for a in alerts if a.id not in reached and not a.withheld_for]:
        reason = "The incident has reopened, and nobody is set to hear of it"
        log.write([log.Line(LogEntry.Status.SKIPPED, ReasonCode.NO_RECIPIENTS, reason, unheard)], now)
