"""Narrowing a backtest to the destinations that a change can touch, and to the alerts that reach them."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from alerts.accounts.people.models import Team
from alerts.common.progress import UNWATCHED, Progress
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import INFORMATIONAL_KINDS, Alert
from alerts.incidents.alerts.models.sorts import of_sort
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Outlet, Plan
from alerts.routing.escalation.models import Handling, Policy
from alerts.routing.following.models import Follow
from alerts.routing.following.reach import bearing_on
from alerts.routing.resolver.hearing import OWN_KINDS
from alerts.routing.rules.coverage import covered_by_any
from alerts.routing.rules.matching import Matcher
from alerts.routing.rules.models import Rule
from alerts.routing.rules.rule_set import current_rules
from alerts.routing.workflows.models import Subscription
from alerts.routing.workflows.subscriptions import Choice
from channels.models import INSTALLATION_MAIL, Channel
from deliveries.queueing import Route

_WIDENINGS = 3
_FEW_ASSETS = 500


def unnarrowed(
    now: datetime,
    rule: Rule | None = None,
    choices: Mapping[int, Choice] | None = None,
    progress: Progress = UNWATCHED,
    asset_ids: set[int] | None = None,
) -> tuple[History, Plan, Plan]:
    """Today's plan and the proposed one, for every destination."""
    history = History(now, asset_ids, progress.step(0, 0.4))
    progress.reach(0.4)
    today = Plan(history)
    progress.reach(0.7)
    return history, today, Plan(history, rule, choices)


def narrowed(
    now: datetime,
    rule: Rule | None = None,
    choices: Mapping[int, Choice] | None = None,
    progress: Progress = UNWATCHED,
) -> tuple[History, Plan, Plan]:
    """Today's plan and the proposed one. A destination that they keep gets all of its messages."""
    asset_ids, widenings = set(choices or ()), 0
    if rule:
        saved = [matcher for matcher in current_rules().matchers if matcher.rule.pk == rule.pk]
        asset_ids |= covered_by_any([Matcher(rule), *saved])
    while True:
        whole = widenings == _WIDENINGS or _are_many(asset_ids)
        # A round that may not be the last gets a tenth of the way.
        step = progress.step(widenings / 10, 1 if whole else (widenings + 1) / 10)
        history, today, proposed = unnarrowed(now, rule, choices, step, None if whole else asset_ids)
        outlets = _with_those_tied(set(_touched(history, today, proposed)), today, proposed)
        if whole or not outlets or (reaching := _assets_reaching(outlets)) <= asset_ids:
            today.keep_only(outlets)
            proposed.keep_only(outlets)
            return history, today, proposed
        asset_ids, widenings = asset_ids | reaching, widenings + 1


def _are_many(asset_ids: set[int]) -> bool:
    """Reading every run in order is then quicker than looking theirs up."""
    return len(asset_ids) > _FEW_ASSETS and len(asset_ids) * 3 > Asset.objects.count()


def _touched(history: History, today: Plan, proposed: Plan) -> Iterator[Outlet]:
    # A failed test that only one of them raises changes its incident, and what follows from that.
    redone = {history.sorts[sort] for sort in today.unraised ^ proposed.unraised}
    asset_ids = {sort.asset_id for sort in redone if sort.kind not in INFORMATIONAL_KINDS}
    asset_ids |= history.links.bearing_on(asset_ids)
    for sort, case in today.cases.items():
        before, after = ({_way(route) for route in plan.routes.get(sort, ())} for plan in (today, proposed))
        differs = before != after or today.policies.get(sort) != proposed.policies.get(sort)
        if case.asset_id in asset_ids or (differs and (today.escalates(sort) or proposed.escalates(sort))):
            yield from today.outlets_of(sort) | proposed.outlets_of(sort)
        else:
            yield from (channel for channel, *_ in before ^ after)


def _way(route: Route) -> tuple[Any, ...]:
    """All that a replay reads of a route."""
    return route.channel.name, route.address, route.template, route.critical, route.due_at, route.delay


def _with_those_tied(outlets: set[Outlet], *plans: Plan) -> set[Outlet]:
    """An escalation starts with an incident's first message on any channel, and reminds them all."""
    groups = {frozenset(plan.outlets_of(sort)) for plan in plans for sort in plan.policies}
    while tied := {group for group in groups if not group.isdisjoint(outlets)}:
        outlets, groups = outlets.union(*tied), groups - tied
    return outlets


def _assets_reaching(outlets: set[Outlet]) -> set[int]:
    """By today's configuration, and without reading history. Too many do no harm."""
    channels = {outlet for outlet in outlets if isinstance(outlet, str)}
    if Channel.objects.filter(fallback=True, name__among=channels).exists():
        return set(Asset.objects.values_list("id", flat=True))
    built_in = {
        INSTALLATION_MAIL,
        *Channel.with_built_in.filter(built_in=True).values_list("name", flat=True),
    }
    for_people = bool(built_in & channels) or Team.objects.filter(channel__name__among=channels).exists()
    policies = {
        policy.pk
        for policy in Policy.objects.all()
        if policy.pk in outlets
        or any(
            channels.intersection(step.channels) or (for_people and step.names_people)
            for step in policy.read_steps()
        )
    }
    rules = [
        matcher
        for matcher in current_rules().matchers
        if matcher.rule.escalation_id in policies
        or any(to.channel in channels if to.channel else for_people for to in matcher.parts.destinations)
    ]
    lists = [
        Subscription.objects.filter(channel__name__among=channels),
        Subscription.objects.filter(channel=None) if for_people else Subscription.objects.none(),
        Handling.objects.filter(policy__among=policies),
        *(Alert.objects.filter(of_sort(None, kind)).distinct() for kind in OWN_KINDS),
    ]
    followed = Follow.objects.values_list("asset", flat=True) if for_people else ()
    return covered_by_any(rules).union(
        bearing_on(set(followed)), *(rows.values_list("asset", flat=True) for rows in lists)
    )
