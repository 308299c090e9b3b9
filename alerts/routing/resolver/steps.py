"""From the steps that are due to routes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from alerts.routing.escalation.schedule import EscalationStep
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Case, Place
from alerts.routing.resolver.resolve import who_hears
from alerts.routing.resolver.routes import with_inactive
from channels.message import Severity, Topic
from deliveries import log, notices
from deliveries.codes import ReasonCode
from deliveries.models import LogEntry, Notice
from deliveries.queueing import Route


class DueStep(NamedTuple):
    alert_id: int
    asset_id: int
    severity: str
    step: EscalationStep
    reason: str
    policy_id: int = 0


def step_routes(due: Sequence[DueStep], now: datetime) -> tuple[list[Route], list[log.Line]]:
    """The routes, and a log line for each name that came to nobody."""
    reminded = _reminded({one.alert_id for one in due if one.step.is_reminder})
    placed = [(one, reminded.get(one.alert_id, [])) for one in due if one.step.is_reminder]
    steps = [one for one in due if not one.step.is_reminder]
    cases = [Case(s.alert_id, s.asset_id, "", s.severity, step=(s.policy_id, s.step)) for s in steps]
    gaps = defaultdict(list)
    for one, hearing in zip(steps, who_hears(cases, Configuration(sending=True), now), strict=True):
        placed.append((one, [(to.channel, to.address) for to in with_inactive(hearing)]))
        for passed in hearing.passed_over:
            if not passed.channel:
                why = f"{one.reason}, but a destination came to nobody. {passed.sentence}"
                gaps[why].append(log.About(one.alert_id, one.asset_id))
    status, code = LogEntry.Status.SKIPPED, ReasonCode.REACHED_NOBODY
    return routes_to(placed), [log.Line(status, code, why, about) for why, about in gaps.items()]


def routes_to(placed: Iterable[tuple[DueStep, list[Place]]]) -> list[Route]:
    """One route for each alert and destination. A step goes in place of a reminder that is due with it."""
    routes: dict[tuple[int, int, str], Route] = {}
    for one, places in sorted(placed, key=lambda pair: pair[0].step.is_reminder):
        step, critical = one.step, one.severity == Severity.CRITICAL
        occasion = Notice.Occasion.REMINDER if step.is_reminder else Notice.Occasion.ESCALATION
        number = int(step.after.total_seconds())  # the same after the policy's other steps are edited
        for channel, address in places:
            route = Route(one.alert_id, one.asset_id, critical, channel, address, one.reason)
            route.step, route.occasion, route.batch = number, occasion, f"{occasion}:{number}"
            routes.setdefault((one.alert_id, channel.pk, address), route)
    return list(routes.values())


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
