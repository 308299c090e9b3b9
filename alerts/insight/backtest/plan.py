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
from alerts.insight.backtest.shifts import Shifts
from alerts.insight.backtest.tracked import Tracked
from alerts.routing.contacts.on_call import first_on_call
from alerts.routing.escalation.models import Handling
from alerts.routing.escalation.schedule import EscalationStep
from alerts.routing.incidents.sifting import manner_of, takes_all_as_they_come
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hand_over import Crew, Relief
from alerts.routing.resolver.hearing import Case, Hearing
from alerts.routing.resolver.resolve import who_hears
from alerts.routing.resolver.routes import routes_of, routes_of_followers
from alerts.routing.resolver.steps import Stop
from alerts.routing.rules.models import Rule
from alerts.routing.workflows.subscriptions import Choice
from channels.message import Severity
from deliveries.envelopes import capacity
from deliveries.queueing import Route
from deliveries.quiet import QuietCalendar

Outlet = str | int  # a channel's name or a policy's id: what the alerts of different assets share in a replay


_StepKey = tuple[int, int, datetime | None, str]  # a step, an asset, a shift and the incident's severity


def _step_places(
    hearings: Sequence[Hearing], configuration: Configuration, now: datetime
) -> dict[_StepKey, list[Stop]]:
    """The severity decides among a person's methods."""
    steps = {
        (id(later.step), h.case.asset_id, h.case.on_call_at): later for h in hearings for later in h.later
    }
    places: dict[_StepKey, list[Stop]] = {}
    of_people, severities = [], Severity.values
    for (key, asset_id, shift), later in steps.items():
        stops = list(map(Stop.at, later.recipients))
        places |= {(key, asset_id, shift, severity): stops for severity in severities}
        if any(one.user_id in configuration.methods for one in later.recipients):
            step = later.origin.id, later.step
            of_people += [Case(0, asset_id, "", one, step=step, on_call_at=shift) for one in severities]
    for hearing in who_hears(of_people, configuration, now) if of_people else ():
        if (case := hearing.case).step:
            of_step = id(case.step[1]), case.asset_id, case.on_call_at, case.severity
            places[of_step] = list(map(Stop.at, hearing.recipients))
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
        self._shifts = Shifts(hearings, configuration.rota, history.start, history.end)
        sorts, by_shift = list(self.cases), []
        for sort, case in self.cases.items():
            for shift in self._shifts.of(case.asset_id):
                by_shift.append(case._replace(id=~len(sorts), on_call_at=shift))
                sorts.append(sort)
        of_shifts = who_hears(by_shift, configuration, history.end, later_steps=True) if by_shift else []
        self._crews = {
            (sorts[~h.case.id], h.case.on_call_at): Crew.of(h, configuration.rota) for h in of_shifts
        }
        answers = [*(one for one in hearings if not self._shifts.of(one.case.asset_id)), *of_shifts]
        self.routes: dict[int, list[Route]] = {}  # of every shift
        for route in (*routes_of(answers, history.end), *routes_of_followers(answers)):
            if route.channel.active:
                self.routes.setdefault(sorts[~route.alert_id], []).append(route)
        # By sort, the answers that name someone only for being further downstream.
        self._spreading = {sorts[~h.case.id]: h for h in answers if any(one.below for one in h.recipients)}
        self.policies = {sort: set(one.policies) for sort, one in enumerate(hearings) if one.policies}
        on_request = [sort for sort in history.event_sorts.values() if not hearings[sort].followers]
        on_request += history.skip_sorts.values()
        self.unraised = {sort for sort in on_request if not hearings[sort].matches}
        self.timetables = {pk: configuration.timetable(pk) for pk in configuration.policies}
        self._step_places = _step_places(answers, configuration, history.end)

        problems = defaultdict[tuple[int, str], list[int]](list)
        self._alike = [problems[sort.asset_id, sort.problem] for sort in history.sorts]
        for position, alike in enumerate(self._alike):
            alike.append(position)

        asset_ids = {sort.asset_id for sort in history.sorts}
        # By asset and address, the assets that this person follows and it affects.
        self.followed = {
            pk: {address: frozenset(one.id for one in some) for address, some in people.items()}
            for pk, people in configuration.follows.affected_by(asset_ids).items()
        }
        handlings = Handling.objects.filter(asset__among=asset_ids)
        channels = {route.channel.id: route.channel for routes in self.routes.values() for route in routes}
        channels |= {one.channel.id: one.channel for stops in self._step_places.values() for one in stops}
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

    def is_unheard(self, sort: int) -> bool:
        return all(route.only_follows for route in self.routes.get(sort, ()))

    def routes_at(self, alert: Tracked, moment: datetime) -> Sequence[Route]:
        routes = self.routes_without_limit(alert.sort, moment)
        if alert.told is not None:
            hearing = self.spreading(alert.sort, moment)
            kept = {
                (one.channel.pk, one.address, one.template)
                for one in (hearing.recipients if hearing else ())
                if not one.below or not one.below.isdisjoint(alert.told.get(one.origin.id, ()))
            }
            routes = [r for r in routes if r.only_follows or (r.channel.pk, r.address, r.template) in kept]
        return routes

    def routes_without_limit(self, sort: int, moment: datetime) -> Sequence[Route]:
        """Also to those whom a storm leaves out."""
        routes, crew = self.routes.get(sort, ()), self._crew(sort, moment)
        return [route for route in routes if route.alert_id == crew.hearing.case.id] if crew else routes

    def spreading(self, sort: int, moment: datetime) -> Hearing | None:
        """The answer for this sort at that moment, but only if a storm could leave anyone out of it."""
        return (self.hearing_at(sort, moment) or self._spreading[sort]) if sort in self._spreading else None

    def places_of(self, step: EscalationStep, asset_id: int, severity: str, moment: datetime) -> list[Stop]:
        return self._step_places.get((id(step), asset_id, self._shifts.at(asset_id, moment), severity), [])

    def relief(self, sort: int, step: EscalationStep, moment: datetime) -> Relief:
        return crew.relief(step.after) if (crew := self._crew(sort, moment)) else Relief()

    def hearing_at(self, sort: int, moment: datetime) -> Hearing | None:
        """None if it is the same at every moment."""
        return crew.hearing if (crew := self._crew(sort, moment)) else None

    def _crew(self, sort: int, moment: datetime) -> Crew | None:
        return (
            self._crews.get((sort, self._shifts.at(self.cases[sort].asset_id, moment)))
            if self._crews
            else None
        )

    def escalates(self, sort: int) -> bool:
        return any(one in self.policies for one in self._alike[sort])

    def outlets_of(self, sort: int) -> set[Outlet]:
        """Of its whole problem, since a policy runs for an incident."""
        alike, asset_id = self._alike[sort], self.cases[sort].asset_id
        policies = {pk for one in alike for pk in self.policies.get(one, ())}
        shifts = [None, *self._shifts.of(asset_id)]
        steps = (step for pk in policies for step in self.timetables[pk])
        return {
            *policies,
            *(route.channel.name for one in alike for route in self.routes.get(one, ())),
            *(
                stop.channel.name
                for step, shift, severity in product(steps, shifts, Severity.values)
                for stop in self._step_places.get((id(step), asset_id, shift, severity), ())
            ),
        }

    def keep_only(self, outlets: set[Outlet]) -> None:
        """Drop the other outlets. Those of a sort that escalates must be kept or dropped together."""
        self.routes = {
            sort: kept
            for sort, routes in self.routes.items()
            if (kept := [route for route in routes if route.channel.name in outlets])
        }
        self.policies = {sort: ids for sort, ids in self.policies.items() if ids <= outlets}
