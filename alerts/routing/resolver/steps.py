"""From the steps that are due to notices."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Max

from alerts.common.alert_window import ALERT_WINDOW
from alerts.incidents.alerts.models import Alert, alert_rows
from alerts.incidents.causes.models import Follower
from alerts.incidents.news import REMEMBERED_FOR
from alerts.routing.escalation import facts
from alerts.routing.escalation.runs import Taken, is_spared
from alerts.routing.escalation.schedule import EscalationStep
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hand_over import Crew, Relief
from alerts.routing.resolver.hearing import Case, Place, Recipient
from alerts.routing.resolver.resolve import who_hears
from alerts.routing.resolver.routes import with_inactive
from channels.message import Severity
from channels.models import Channel
from deliveries import covering, log, notices, outbox
from deliveries.codes import ReasonCode
from deliveries.gathering import without_gathered
from deliveries.models import LogEntry, Notice
from deliveries.queueing import Route, enqueue
from deliveries.source import Hold


class Stop(NamedTuple):
    """Where a step goes."""

    channel: Channel
    address: str
    delay: timedelta = timedelta()  # of a person's later method
    why: str = ""  # by this method

    @classmethod
    def at(cls, one: Recipient) -> "Stop":
        return cls(one.channel, one.address, one.delay, one.why if one.user_id else "")


class DueStep(NamedTuple):
    alert_id: int
    asset_id: int
    severity: str
    step: EscalationStep
    reason: str
    policy_id: int = 0
    incident_id: int = 0
    opening: int = 0


def queue_steps(due: Sequence[DueStep], causes: Mapping[int, int], now: datetime) -> None:
    """`causes` has the cause of each incident that is a follower."""
    if not due:
        return
    routes, gaps = _step_routes(due, now)
    spared = _spared(routes, {one.alert_id: one.incident_id for one in due}, causes, now)
    enqueue(routes, now)
    log.write(gaps, now)
    if spared:
        queued = Notice.objects.filter(alert_id__among={pk for pk, *_ in spared}, state=Notice.State.WAITING)
        rows = [n for n in notices.read(queued) if (n.alert_id, n.channel_id, n.address, n.step) in spared]
        hold = Hold(None, ReasonCode.FOLLOWER, "It has had this step for the same cause")
        covering.put_off_or_cover([(notice, hold) for notice in rows], notices.channels_of(rows), now)
    outbox.wake_up.send()


def _spared(
    routes: Sequence[Route], incident_of: Mapping[int, int], causes: Mapping[int, int], now: datetime
) -> set[tuple[int, int, str, int]]:
    """The alert, channel, address and step of each route that a follower does without."""
    if not causes:
        return set()
    roots = set(causes.values())
    kin = Follower.objects.filter(cause__among=roots, incident__resolved_at=None)
    family = dict(kin.values_list("incident", "cause")) | {root: root for root in roots}
    steps = without_gathered(facts.notices_of(family)).filter(
        step__gt=0, state__in=(Notice.State.SENT, *Notice.UNFINISHED), created_at__gt=now - REMEMBERED_FOR
    )
    taken = defaultdict[Taken, set[int]](set)
    for pk, channel_id, address, *rest in steps.values_list(
        "incident", "channel", "address", "step", "critical"
    ):
        taken[Taken(family[pk], (channel_id, address), *rest)].add(pk)
    return {
        (r.alert_id, r.channel.pk, r.address, r.step)
        for r in routes
        if (pk := incident_of[r.alert_id]) in causes
        and is_spared(pk, Taken(causes[pk], (r.channel.pk, r.address), r.step, r.critical), taken)
    }


def _step_routes(due: Sequence[DueStep], now: datetime) -> tuple[list[Route], list[log.Line]]:
    """The routes, and a log line for each name that came to nobody."""
    reminded = _reminded([one for one in due if one.step.is_reminder], now)
    placed = [(one, reminded.get(one.incident_id, [])) for one in due if one.step.is_reminder]
    steps = [one for one in due if not one.step.is_reminder]
    cases = [Case(s.alert_id, s.asset_id, "", s.severity, step=(s.policy_id, s.step)) for s in steps]
    gaps = defaultdict(list)
    for one, hearing in zip(steps, who_hears(cases, Configuration(sending=True), now), strict=True):
        placed.append((one, list(map(Stop.at, with_inactive(hearing)))))
        for passed in hearing.passed_over:
            if not passed.channel:
                why = f"{one.reason}, but a destination came to nobody. {passed.sentence}"
                gaps[why].append(log.About(one.alert_id, one.asset_id))
    status, code = LogEntry.Status.SKIPPED, ReasonCode.REACHED_NOBODY
    return routes_to(placed), [log.Line(status, code, why, about) for why, about in gaps.items()]


def routes_to(placed: Iterable[tuple[DueStep, list[Stop]]]) -> list[Route]:
    """One route for each alert and destination. A step goes in place of a reminder that is due with it."""
    routes: dict[tuple[int, int, str], Route] = {}
    for one, places in sorted(placed, key=lambda pair: pair[0].step.is_reminder):
        step, critical = one.step, one.severity == Severity.CRITICAL
        occasion = Notice.Occasion.REMINDER if step.is_reminder else Notice.Occasion.ESCALATION
        number = int(step.after.total_seconds())  # the same after the policy's other steps are edited
        for channel, address, delay, why in sorted(places, key=lambda stop: stop.delay):
            reason = ". ".join(filter(None, [one.reason, why]))
            route = Route(one.alert_id, one.asset_id, critical, channel, address, reason)
            route.step, route.opening, route.delay = number, one.opening, delay
            route.occasion, route.batch = occasion, f"{occasion}:{number}"
            routes.setdefault((one.alert_id, channel.pk, address), route)
    return list(routes.values())


def to_remind(heard: Collection[Place], awaiting: Collection[Place], relief: Relief) -> list[Stop]:
    """Not those with news of the incident on its way, nor a pager, which reminds by itself."""
    reached = {address for _, address in (*heard, *awaiting)}
    mailed = {address for channel, address in heard if channel.built_in and not channel.is_personal}
    return [
        Stop(channel, address)
        for channel, address in heard
        if (channel, address) not in awaiting
        and channel.active
        and not channel.is_pager
        and (channel.built_in or address not in mailed)  # one mail each
        and address not in relief.off_duty
    ] + [Stop.at(one) for one in relief.on_duty if one.address not in reached]


def _reliefs(due: Sequence[DueStep], now: datetime) -> dict[int, Relief]:
    """By incident."""
    configuration = Configuration(sending=True)
    if not configuration.rota.rotations:
        return {}
    alerts = alert_rows(Alert.objects.filter(id__among=[one.alert_id for one in due]))
    hearings = who_hears(list(map(Case.of, alerts)), configuration, now, later_steps=True)
    crews = {hearing.case.id: Crew.of(hearing, configuration.rota) for hearing in hearings}
    return {one.incident_id: crews[one.alert_id].relief(one.step.after) for one in due}


def _reminded(due: Sequence[DueStep], now: datetime) -> dict[int, list[Stop]]:
    """By incident. Whoever heard over a day before the run began may have been removed since."""
    if not due:
        return {}
    since = {one.incident_id: now - one.step.after - ALERT_WINDOW for one in due}
    latest = {one.alert_id for one in due}
    told = facts.notices_of(since).filter(state__in=(Notice.State.SENT, *Notice.UNFINISHED))
    told = told.exclude(state=Notice.State.WAITING, occasion=Notice.Occasion.REPEATS)
    told = told.exclude(state=Notice.State.SENT, occasion=Notice.Occasion.REMINDER)
    place = ("incident", "channel_id", "address", "state")
    places = told.values(*place).annotate(at=Max("created_at"), alert=Max("alert_id"))
    rows = sorted(places.values_list(*place, "at", "alert", named=True))
    channels = notices.channels_of(rows)
    heard, awaiting = defaultdict(list), defaultdict(set)
    for row in rows:
        if channel := channels.get(row.channel_id):
            if row.state != Notice.State.SENT:
                awaiting[row.incident].add((channel, row.address))
            elif row.at >= since[row.incident] or row.alert in latest:
                heard[row.incident].append((channel, row.address))
    reliefs = _reliefs(due, now)
    return {pk: to_remind(heard[pk], awaiting[pk], reliefs.get(pk, Relief())) for pk in since}
