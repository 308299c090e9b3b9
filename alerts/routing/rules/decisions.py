"""What a set of rules makes of alerts. Nothing here writes, so a set of unsaved rules can be tried too."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple

from alerts.facts.catalog.subjects import Subject
from alerts.incidents.alerts.models import TEST_KINDS, AlertRow
from alerts.routing.rules.audience import Audience, Recipient
from alerts.routing.rules.matching import Matcher
from alerts.routing.rules.models import Rule
from alerts.routing.rules.rule_set import RuleSet
from alerts.routing.rules.trigger_inputs import TriggerInput
from channels.message import Severity
from deliveries.queueing import Route

WINDOW = timedelta(minutes=5)


class Case(NamedTuple):
    alert: AlertRow
    subject: Subject
    trigger_input: TriggerInput
    raised_at: datetime


class Decision(NamedTuple):
    """A rule matched an alert."""

    case: Case
    rule: Rule
    reason: str
    recipients: Sequence[Recipient]
    gaps: Sequence[str]


def decide(
    rule_set: RuleSet, cases: Sequence[Case], audience_of: type[Audience] = Audience
) -> list[Decision]:
    matched = [
        (case, rules) for case in cases if (rules := rule_set.matching(case.subject, case.trigger_input))
    ]
    audience = audience_of({case.subject for case, _ in matched})

    @cache  # a storm repeats its assets
    def outcome(
        matcher: Matcher, subject: Subject, what: TriggerInput
    ) -> tuple[str, list[Recipient], list[str]]:
        reaches = [audience.reach(destination, subject) for destination in matcher.parts.destinations]
        once: dict[tuple[int, str], Recipient] = {}
        for recipient in (recipient for reach in reaches for recipient in reach.recipients):
            once.setdefault((recipient.channel.pk, recipient.address), recipient)
        gaps = [reach.gap for reach in reaches if reach.gap]
        return matcher.why_it_matched(subject, what), list(once.values()), gaps

    return [
        Decision(case, matcher.rule, *outcome(matcher, case.subject, case.trigger_input))
        for case, matchers in matched
        for matcher in matchers
    ]


def routes_of(decisions: Sequence[Decision], now: datetime) -> Iterator[Route]:
    """One route for each alert, destination and template, with the longest timeouts of its rules."""
    routes: dict[tuple[int, int, str, str], Route] = {}
    for case, rule, _, recipients, _ in decisions:
        alert, template = case.alert, rule.template_key
        window = window_of(case, now)
        for channel, address, why in recipients:
            route = routes.get(key := (alert.id, channel.pk, address, template))
            if route is None:
                reason = f'The rule "{rule.name}"' + (f": {why}" if why else "")
                critical = alert.severity == Severity.CRITICAL
                route = routes[key] = Route(
                    alert.id, alert.asset_id, critical, channel, address, reason, template, rule_id=rule.pk
                )
                # A pager gets an event for each alert, so waiting would gather nothing.
                if window and not channel.provider.is_pager:
                    route.batch, route.due_at = window
            route.connect_timeout = max(route.connect_timeout or 0, rule.connect_timeout)
            route.read_timeout = max(route.read_timeout or 0, rule.read_timeout)
    return iter(routes.values())


def window_of(case: Case, now: datetime) -> tuple[str, datetime] | None:
    """The batch of a data-quality alert, and when it goes.

    It goes by the time of raising: a report is judged at one moment, so no window's edge can split it.
    """
    if case.alert.kind not in TEST_KINDS:
        return None
    end = case.raised_at + WINDOW - (case.raised_at - datetime.min.replace(tzinfo=UTC)) % WINDOW
    if end < now - WINDOW:
        return None  # a check has taken it up again, and sends all such alerts as one message
    table = min(case.subject.tables, default=0)
    return f"quality:{table}:{case.alert.severity}:{end.timestamp():.0f}", end
