"""From the steps that are due to routes."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from alerts.escalation.schedule import Step
from alerts.rules.audience import Audience, Reach
from alerts.rules.spec import Destination
from alerts.rules.subjects import Subject, subjects_of
from channels.message import Severity, Topic
from channels.models import Channel
from deliveries import log, notices
from deliveries.models import LogEntry, Notice
from deliveries.outbox import Route

Place = tuple[Channel, str]


class Due(NamedTuple):
    alert_id: int
    asset_id: int
    severity: str
    step: Step
    reason: str


def step_routes(due: Sequence[Due]) -> tuple[list[Route], list[log.Line]]:
    """One route for each alert and destination, and a log line for whoever could not be found."""
    subjects = subjects_of({one.asset_id for one in due if not one.step.is_reminder})
    audience = Audience(subjects.values())
    told = _told({one.alert_id for one in due if one.step.is_reminder})
    routes: dict[tuple[int, int, str], Route] = {}
    gaps = defaultdict(list)
    reached: dict[tuple[int, int], list[Reach]] = {}  # a storm repeats its steps
    for alert_id, asset_id, severity, step, reason in sorted(due, key=lambda one: one.step.is_reminder):
        if step.is_reminder:
            occasion, places = Notice.Occasion.REMINDER, told[alert_id]
        else:
            key = (id(step), asset_id if "owners" in step.roles else 0)
            if key not in reached:
                reached[key] = list(reaches(step, audience, subjects[asset_id]))
            occasion = Notice.Occasion.ESCALATION
            places = [(who.channel, who.address) for reach in reached[key] for who in reach.recipients]
            for gap in filter(None, (reach.gap for reach in reached[key])):
                gaps[f"{reason}, but a destination came to nobody. {gap}"].append(
                    log.About(alert_id, asset_id)
                )
        number = int(step.after.total_seconds())  # the same after the policy's other steps are edited
        for channel, address in places:
            route = Route(alert_id, asset_id, severity == Severity.CRITICAL, channel, address, reason)
            route.step, route.occasion, route.batch = number, occasion, f"{occasion}:{number}"
            routes.setdefault((alert_id, channel.pk, address), route)
    return list(routes.values()), [
        log.Line(LogEntry.Status.SKIPPED, why, about) for why, about in gaps.items()
    ]


def reaches(step: Step, audience: Audience, subject: Subject) -> Iterator[Reach]:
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


def _told(alert_ids: Collection[int]) -> defaultdict[int, list[Place]]:
    """Those who have heard of each alert, and have nothing more about it on its way."""
    rows = (
        notices.read(Notice.objects.filter(alert_id__among=alert_ids, topic=Topic.RAISED))
        if alert_ids
        else []
    )
    channels = notices.channels_of(rows)
    heard = {(n.alert_id, n.channel_id, n.address) for n in rows if n.state == Notice.State.SENT}
    waiting = {(n.alert_id, n.channel_id, n.address) for n in rows if n.state in Notice.UNFINISHED}
    told = defaultdict(list)
    for alert_id, channel_id, address in sorted(heard - waiting):
        channel = channels.get(channel_id)
        if channel and channel.active and not channel.provider.is_pager:  # a pager reminds by itself
            told[alert_id].append((channel, address))
    return told
