"""From the steps that are due to routes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from alerts.facts.catalog.subjects import Subject, subjects_of
from alerts.routing.escalation.schedule import EscalationStep
from alerts.routing.rules.audience import Audience, Reach
from alerts.routing.rules.spec import Destination
from channels.message import Severity, Topic
from channels.models import Channel
from deliveries import log, notices
from deliveries.codes import ReasonCode
from deliveries.models import LogEntry, Notice
from deliveries.queueing import Route

Place = tuple[Channel, str]


class DueStep(NamedTuple):
    alert_id: int
    asset_id: int
    severity: str
    step: EscalationStep
    reason: str


def step_routes(due: Sequence[DueStep]) -> tuple[list[Route], list[log.Line]]:
    """The routes, and a log line for each destination that came to nobody."""
    subjects = subjects_of({one.asset_id for one in due if not one.step.is_reminder})
    audience = Audience(subjects.values())
    reminded = _reminded({one.alert_id for one in due if one.step.is_reminder})
    placed, gaps = [], defaultdict(list)
    reached: dict[tuple[int, int], list[Reach]] = {}  # a storm repeats its steps
    for one in due:
        if one.step.is_reminder:
            placed.append((one, reminded.get(one.alert_id, [])))
            continue
        key = audience_key(one.step, one.asset_id)
        if key not in reached:
            reached[key] = list(reaches(one.step, audience, subjects[one.asset_id]))
        placed.append((one, places_in(reached[key])))
        for gap in filter(None, (reach.gap for reach in reached[key])):
            why = f"{one.reason}, but a destination came to nobody. {gap}"
            gaps[why].append(log.About(one.alert_id, one.asset_id))
    status, code = LogEntry.Status.SKIPPED, ReasonCode.REACHED_NOBODY
    return routes_to(placed), [log.Line(status, code, why, about) for why, about in gaps.items()]


def audience_key(step: EscalationStep, asset_id: int) -> tuple[int, int]:
    """Equal for the assets whose step reaches the same people."""
    return id(step), asset_id if "owners" in step.roles else 0


def routes_to(placed: Iterable[tuple[DueStep, list[Place]]]) -> list[Route]:
    """One route for each alert and destination. A step goes in place of a reminder that is due with it."""
    routes: dict[tuple[int, int, str], Route] = {}
    for one, places in sorted(placed, key=lambda pair: pair[0].step.is_reminder):
        alert_id, asset_id, severity, step, reason = one
        occasion = Notice.Occasion.REMINDER if step.is_reminder else Notice.Occasion.ESCALATION
        number = int(step.after.total_seconds())  # the same after the policy's other steps are edited
        for channel, address in places:
            route = Route(alert_id, asset_id, severity == Severity.CRITICAL, channel, address, reason)
            route.step, route.occasion, route.batch = number, occasion, f"{occasion}:{number}"
            routes.setdefault((alert_id, channel.pk, address), route)
    return list(routes.values())


def places_in(reached: Iterable[Reach]) -> list[Place]:
    return [(who.channel, who.address) for reach in reached for who in reach.recipients]


def reaches(step: EscalationStep, audience: Audience, subject: Subject) -> Iterator[Reach]:
    """A step's users are emailed through its Email channel, or else the installation's mail server."""
    people = audience.reach(Destination(internal="users", users=list(step.users))) if step.users else None
    addresses = [who.address for who in people.recipients] if people else []
    mailed = False
    for name in step.channels:
        channel = audience.channels.get(name)
        mailed |= bool(addresses and channel and channel.active and channel.provider.needs_address)
        yield audience.reach(Destination(channel=name, recipients=addresses))
    if people and not mailed:
        yield people
    if step.teams:
        yield audience.reach(Destination(internal="teams", teams=list(step.teams)))
    for role in step.roles:
        yield audience.reach(Destination(internal=role), subject)


def to_remind(heard: Iterable[Place], awaiting: Collection[Place]) -> list[Place]:
    """Not those with a message about the alert on its way, nor a pager, which reminds by itself."""
    return [
        (channel, address)
        for channel, address in heard
        if (channel, address) not in awaiting and channel.active and not channel.provider.is_pager
    ]


def _reminded(alert_ids: Collection[int]) -> dict[int, list[Place]]:
    if not alert_ids:
        return {}
    rows = notices.read(Notice.objects.filter(alert_id__among=alert_ids, topic=Topic.RAISED))
    channels = notices.channels_of(rows)
    heard, awaiting = defaultdict(list), defaultdict(set)
    for notice in rows:
        if channel := channels.get(notice.channel_id):
            if notice.state == Notice.State.SENT:
                heard[notice.alert_id].append((channel, notice.address))
            elif notice.state in Notice.UNFINISHED:
                awaiting[notice.alert_id].add((channel, notice.address))
    return {pk: to_remind(places, awaiting[pk]) for pk, places in heard.items()}
