"""A configuration, read into memory and applied to each sort of alert by the resolver."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import product

from alerts.incidents.alerts.models import Mute
from alerts.incidents.alerts.mutes import mutes_by_asset
from alerts.insight.backtest.checks import CheckTimes
from alerts.insight.backtest.history import History
from alerts.routing.contacts.on_call import first_on_call
from alerts.routing.escalation.models import Handling
from alerts.routing.escalation.schedule import EscalationStep
from alerts.routing.incidents.sifting import manner_of, takes_all_as_they_come
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Case, Hearing
from alerts.routing.resolver.resolve import who_hears
from alerts.routing.resolver.routes import routes_of
from alerts.routing.resolver.steps import Stop
from alerts.routing.rules.models import Rule
from alerts.routing.workflows.subscriptions import Choice
from channels.message import Severity
from deliveries.envelopes import capacity
from deliveries.queueing import Route
from deliveries.quiet import QuietCalendar

Outlet = str | int  # a channel's name or a policy's id: what the alerts of different assets share in a replay


def _step_places(
    hearings: Sequence[Hearing], configuration: Configuration, now: datetime
) -> dict[tuple[int, int, str], list[Stop]]:
    """By step, asset and the incident's severity, which decides among a person's methods."""
    steps = {(id(later.step), one.case.asset_id): later for one in hearings for later in one.later}
    places, of_people, severities = {}, [], Severity.values
    for (key, asset_id), later in steps.items():
        stops = list(map(Stop.at, later.recipients))
        places |= {(key, asset_id, severity): stops for severity in severities}
        if any(one.user_id in configuration.methods for one in later.recipients):
            step = later.origin.id, later.step
            of_people += [Case(0, asset_id, "", severity, step=step) for severity in severities]
    for case, recipients, *_ in who_hears(of_people, configuration, now) if of_people else ():
        if case.step:
            places[id(case.step[1]), case.asset_id, case.severity] = list(map(Stop.at, recipients))
    return places


class Plan:
    """The stored configuration, with `rule` and `choices` in place of their saved selves.

    Nothing of the configuration is read later, so a plan outlives the transaction of a dry run.
    """

    def __init__(
        self, history: History, rule: Rule | None = None, choices: Mapping[int, Choice] | None = None
    ) -> None:
        # One stand-in alert for each sort. Its id is negative, so it is no stored alert's.
        cases = [
            Case(~i, s.asset_id, s.kind, s.severity, trigger_input=s.trigger_input, raised_at=history.end)
            for i, s in enumerate(history.sorts)
        ]
        configuration = Configuration(rule, choices=choices)
        hearings = who_hears(cases, configuration, history.end, later_steps=True)
        self.cases = {sort: hearing.case for sort, hearing in enumerate(hearings)}
        self.routes: dict[int, list[Route]] = {}
        for route in routes_of(hearings, history.end):
            if route.channel.active:
                self.routes.setdefault(~route.alert_id, []).append(route)
        self.policies = {sort: set(one.policies) for sort, one in enumerate(hearings) if one.policies}
        on_request = (*history.event_sorts.values(), *history.skip_sorts.values())
        self.unraised = {sort for sort in on_request if not hearings[sort].matches}
        self.timetables = {pk: configuration.timetable(pk) for pk in configuration.policies}
        self._step_places = _step_places(hearings, configuration, history.end)

        problems = defaultdict[tuple[int, str], list[int]](list)
        self._alike = [problems[sort.asset_id, sort.problem] for sort in history.sorts]
        for position, alike in enumerate(self._alike):
            alike.append(position)

        asset_ids = {sort.asset_id for sort in history.sorts}
        handlings = Handling.objects.filter(asset__among=asset_ids)
        channels = {route.channel.id: route.channel for routes in self.routes.values() for route in routes}
        channels |= {channel.id: channel for places in self._step_places.values() for channel, *_ in places}
        self.noise = {one.pk: one.after_failures for one in handlings if one.after_failures > 1}
        self.summaries = {one.pk: one.summarise_every for one in handlings if one.summarise_every is not None}
        self.capacities = {pk: capacity(channel) for pk, channel in channels.items()}
        self.manners = {pk: manner_of(channel) for pk, channel in channels.items()}
        self.take_all_as_they_come = {
            pk for pk, channel in channels.items() if takes_all_as_they_come(channel)
        }
        self.quiet = QuietCalendar(partial(first_on_call, configuration.rota))
        self.checks = CheckTimes(history.end)
        mutes = list(Mute.objects.filter(start__lte=history.end, end__gt=history.start))
        self.mutes = mutes_by_asset(mutes, asset_ids) if mutes else {}

    def places_of(self, step: EscalationStep, asset_id: int, severity: str) -> list[Stop]:
        return self._step_places.get((id(step), asset_id, severity), [])

    def escalates(self, sort: int) -> bool:
        return any(one in self.policies for one in self._alike[sort])

    def outlets_of(self, sort: int) -> set[Outlet]:
        """Of its whole problem, since a policy runs for an incident."""
        alike, asset_id = self._alike[sort], self.cases[sort].asset_id
        policies = {pk for one in alike for pk in self.policies.get(one, ())}
        steps = (step for pk in policies for step in self.timetables[pk])
        return {
            *policies,
            *(route.channel.name for one in alike for route in self.routes.get(one, ())),
            *(
                stop.channel.name
                for step, severity in product(steps, Severity.values)
                for stop in self.places_of(step, asset_id, severity)
            ),
        }

    def keep_only(self, outlets: set[Outlet]) -> None:
        """Of a sort that escalates, they must hold every outlet or none."""
        self.routes = {
            sort: kept
            for sort, routes in self.routes.items()
            if (kept := [route for route in routes if route.channel.name in outlets])
        }
        self.policies = {sort: ids for sort, ids in self.policies.items() if ids <= outlets}
