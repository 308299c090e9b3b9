"""A configuration, read into memory and applied to each sort of alert by the live routers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from alerts.detection.workflows.noise import Noise
from alerts.facts.catalog.subjects import subjects_of
from alerts.incidents.alerts.models import WORKFLOW_KINDS, AlertRow, Mute
from alerts.incidents.alerts.mutes import mutes_by_asset
from alerts.insight.backtest.checks import CheckTimes
from alerts.insight.backtest.history import History
from alerts.routing.escalation.models import Handling, Policy
from alerts.routing.escalation.routes import Place, audience_key, places_in, reaches
from alerts.routing.escalation.schedule import EscalationStep
from alerts.routing.one_mail import one_mail_each
from alerts.routing.routers import with_last_resorts
from alerts.routing.rules.audience import Audience
from alerts.routing.rules.decisions import Case, decide, routes_of
from alerts.routing.rules.models import Rule
from alerts.routing.rules.rule_set import current_rules
from alerts.routing.workflows.routes import workflow_routes
from alerts.routing.workflows.subscriptions import Choice
from channels.models import INSTALLATION_MAIL, Channel
from deliveries.envelopes import capacity
from deliveries.queueing import Route
from deliveries.quiet import QuietCalendar

Outlet = str | int  # a channel's name or a policy's id: what the alerts of different assets share in a replay


class _ReadOnlyAudience(Audience):
    @cached_property
    def _mail(self) -> Channel:
        stored = Channel.with_built_in.filter(name=INSTALLATION_MAIL, built_in=True).first()
        return stored or Channel(pk=0, name=INSTALLATION_MAIL, built_in=True, **Channel.mail_defaults())


class Plan:
    """The stored configuration, with `rule` and `choices` in place of their saved selves.

    Nothing of the configuration is read later, so a plan outlives the transaction of a dry run.
    """

    def __init__(
        self, history: History, rule: Rule | None = None, choices: Mapping[int, Choice] | None = None
    ) -> None:
        # One stand-in alert for each sort. Its id is negative, so it is no stored alert's.
        alerts = [
            AlertRow(~position, sort.asset_id, sort.kind, sort.severity, history.end)
            for position, sort in enumerate(history.sorts)
        ]
        asset_ids = {sort.asset_id for sort in history.sorts}
        subjects = subjects_of(asset_ids)
        self.cases = {
            ~alert.id: Case(alert, subjects[alert.asset_id], sort.trigger_input, history.end)
            for alert, sort in zip(alerts, history.sorts, strict=True)
            if alert.asset_id in subjects
        }
        decisions = decide(current_rules().copy_with(rule), list(self.cases.values()), _ReadOnlyAudience)
        found = [*routes_of(decisions, history.end), *workflow_routes(alerts, choices)]
        self.routes = _by_sort(one_mail_each(with_last_resorts(found, alerts)))

        handlings = list(Handling.objects.filter(asset__among=asset_ids))
        self.noise = {
            one.pk: noise
            for one in handlings
            if (noise := Noise(one.after_failures, one.summarise_every)) != Noise()
        }
        own = {one.pk: one.policy_id for one in handlings}
        self.policies: dict[int, set[int]] = {}  # by sort
        attached = [(d.case.alert, d.rule.escalation_id) for d in decisions]
        attached += [
            (c.alert, own.get(c.subject.id)) for c in self.cases.values() if c.alert.kind in WORKFLOW_KINDS
        ]
        for alert, policy_id in attached:
            if policy_id:
                self.policies.setdefault(~alert.id, set()).add(policy_id)
        self.timetables = {policy.pk: policy.timetable() for policy in Policy.objects.all()}
        self._read_steps()

        self.capacities = {channel.pk: capacity(channel) for channel in Channel.with_built_in.all()}
        self.quiet = QuietCalendar()
        self.checks = CheckTimes(history.end)
        mutes = list(Mute.objects.filter(start__lte=history.end, end__gt=history.start))
        self.mutes = mutes_by_asset(mutes, asset_ids) if mutes else {}

    def _read_steps(self) -> None:
        subjects = {(pk, self.cases[sort].subject) for sort, ids in self.policies.items() for pk in ids}
        audience = _ReadOnlyAudience({subject for _, subject in subjects})
        self._step_places: dict[tuple[int, int], list[Place]] = {}
        for pk, subject in subjects:
            for step in self.timetables[pk]:
                if (key := audience_key(step, subject.id)) not in self._step_places:
                    places = places_in(reaches(step, audience, subject))
                    self._step_places[key] = [place for place in places if place[0].active]

    def places_of(self, step: EscalationStep, asset_id: int) -> list[Place]:
        return self._step_places[audience_key(step, asset_id)]

    def outlets_of(self, sort: int) -> set[Outlet]:
        policies, asset_id = self.policies.get(sort, ()), self.cases[sort].subject.id
        steps = (step for pk in policies for step in self.timetables[pk])
        return {
            *policies,
            *(route.channel.name for route in self.routes.get(sort, ())),
            *(channel.name for step in steps for channel, _ in self.places_of(step, asset_id)),
        }

    def keep_only(self, outlets: set[Outlet]) -> None:
        """Of a sort that escalates, they must hold every outlet or none."""
        self.routes = {
            sort: kept
            for sort, routes in self.routes.items()
            if (kept := [route for route in routes if route.channel.name in outlets])
        }
        self.policies = {sort: ids for sort, ids in self.policies.items() if ids <= outlets}


def _by_sort(routes: Iterable[Route]) -> dict[int, list[Route]]:
    """As in the outbox, the first route to a destination is kept, and an inactive channel gets nothing."""
    once: defaultdict[int, dict[tuple[int, str, str], Route]] = defaultdict(dict)
    for route in routes:
        if route.channel.active:
            once[~route.alert_id].setdefault((route.channel.pk, route.address, route.template), route)
    return {sort: list(ways.values()) for sort, ways in once.items()}
