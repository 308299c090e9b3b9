"""Whom the rules, a workflow's own alert and the steps of a policy name."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache, cached_property

from alerts.incidents.alerts.models import WORKFLOW_KINDS, Alert, Kind
from alerts.routing.escalation.models import Handling
from alerts.routing.escalation.schedule import EscalationStep
from alerts.routing.resolver.audience import Audience, together
from alerts.routing.resolver.crowding import CROWDED, Crowding, Lane, Share, Spread
from alerts.routing.resolver.hearing import (
    Case,
    Hearing,
    LaterStep,
    Obstacle,
    Origin,
    OriginKind,
    PassedOver,
    Reach,
    RuleMatch,
)
from alerts.routing.rules import trigger_inputs
from alerts.routing.rules.matching import Matcher
from alerts.routing.rules.spec import Destination
from alerts.routing.rules.vocabulary import OF_ASSETS
from alerts.routing.workflows.subscriptions import ON_CALL, Choice
from deliveries.db.portions import NOTICE, spend

_OF_SERVICES = (Kind.SERVICE_ALERT, Kind.SOURCE_UNREACHABLE)


def _as_rules_see(case: Case) -> trigger_inputs.TriggerInput:
    what = case.trigger_input or trigger_inputs.of_alert(case.kind, {})
    return what if what.severity else what._replace(severity=case.severity)


class Origins:
    """A storm repeats its assets, rules and steps, so each answer is kept."""

    def __init__(self, cases: Sequence[Case], audience: Audience, may_leave_out: bool = False) -> None:
        self._cases, self._audience, self._configuration = cases, audience, audience.configuration
        self._may_leave_out = may_leave_out
        self._of_rule = cache(self._reach_of_rule)
        self._crowding = Crowding([case.id for case in cases if case.id > 0], audience.now)
        self._of_steps: dict[tuple[int, int, datetime | None], Reach] = {}

    def named(self) -> list[Hearing]:
        known: dict[object, Hearing] = {}
        hearings = []
        for case in self._cases:
            if case.step:
                hearings.append(Hearing(case, *self._of_step(*case.step, case)))
                spend(NOTICE * len(hearings[-1].recipients))
                continue
            if self._configuration.rule_set and trigger_inputs.needs_details(case.kind):
                case = self._with_details(case)
            key = (case.asset_id, case.kind, case.severity, case.trigger_input, case.on_call_at)
            if (alike := known.get(key)) is None:
                alike = self._named_for(case)
                if not any(match.spread for match in alike.matches):  # which depends on the alerts before it
                    known[key] = alike
            spend(NOTICE * len(alike.recipients))
            hearings.append(Hearing(case, alike.recipients, alike.passed_over, alike.matches))
        return hearings

    def with_later_steps(self, hearing: Hearing) -> Hearing:
        case = hearing.case
        own = self._own_policies.get(case.asset_id) if case.kind in WORKFLOW_KINDS else None
        policies = sorted(filter(None, {own, *(match.rule.escalation_id for match in hearing.matches)}))
        later = [
            LaterStep(self._policy(pk), step, *self._of_step(pk, step, case))
            for pk in policies
            for step in self._configuration.timetable(pk)
            if not step.is_reminder
        ]
        return hearing._replace(policies=policies, later=later)

    def near_misses(self, hearing: Hearing) -> Iterator[PassedOver]:
        case = hearing.case
        for match in (one for one in hearing.matches if one.is_cut):
            told = {(one.channel.pk, one.address) for one in match.recipients}
            for one in self._of_rule(Matcher(match.rule), case.asset_id, case.on_call_at).recipients:
                if (one.channel.pk, one.address) not in told:
                    yield one.passed(Obstacle.CROWDED, f"They are {one.why}. {CROWDED}")
        if case.kind in WORKFLOW_KINDS and not self._choices[case.asset_id]:
            origin = Origin(OriginKind.WORKFLOW, case.asset_id)
            yield PassedOver(origin, Obstacle.NO_CHANNEL_PICKED, "No channel is picked for it")
        if subject := self._audience.subjects.get(case.asset_id):
            what = _as_rules_see(self._with_details(case))
            for matcher in self._all_matchers:
                if not (verdict := matcher.verdict(subject, what)).matched:
                    code = Obstacle.RULE_NOT_MATCHED if matcher.rule.active else Obstacle.RULE_INACTIVE
                    for one in self._of_rule(matcher, case.asset_id, case.on_call_at).recipients:
                        yield one.passed(code, verdict.reason.removesuffix("."))

    def _named_for(self, case: Case) -> Hearing:
        matches = list(self._matches(case)) if self._configuration.rule_set else []
        # Of several ways to one place the first is kept, and a rule's has the timeouts; so rules come first.
        recipients = [one for match in matches for one in match.recipients]
        own = self._of_workflow(case) if case.kind in WORKFLOW_KINDS else Reach()
        passed_over = [*(one for match in matches for one in match.passed_over), *own.passed_over]
        return Hearing(case, [*recipients, *own.recipients], passed_over, matches)

    def _matches(self, case: Case) -> Iterator[RuleMatch]:
        if subject := self._audience.subjects.get(case.asset_id):
            what = _as_rules_see(case)
            for matcher in self._configuration.rule_set.matching(subject, what):
                why, destinations = matcher.why_it_matched(subject, what), matcher.parts.destinations
                if case.id > 0 and any(one.depth for one in destinations):
                    yield self._spreading(matcher, case, why)
                else:
                    asset_id = case.asset_id if any(one.internal in OF_ASSETS for one in destinations) else 0
                    yield RuleMatch(matcher.rule, why, *self._of_rule(matcher, asset_id, case.on_call_at))

    def _spreading(self, matcher: Matcher, case: Case, why: str) -> RuleMatch:
        """Of a stored alert and a rule that looks downstream."""
        crowding, rule_id, names = self._crowding, matcher.rule.pk or 0, set[str]()
        lane = Lane(rule_id, case.severity, case.id in crowding.repeats, bool(case.withheld_for))
        share = crowding.decided.get((rule_id, case.id))
        if share is None and self._may_leave_out:
            share = Share(crowding.tallies[lane].full(case.asset_id, crowding.now))
            for to in (one for one in matcher.parts.destinations if one.depth):
                found = self._audience.holders_of(to.internal or "", to.depth, case.asset_id, share)
                names.update(one.name for one in found.holders if one.may_be_left_out)
            last = crowding.tallies[lane].note(case.asset_id, names, crowding.now)
        else:
            last = share.last if share else frozenset()
        recipients, passed_over = self._of_rule(matcher, case.asset_id, case.on_call_at, share)
        if last:
            recipients = [one._replace(crowded=True) if one.below & last else one for one in recipients]
        return RuleMatch(matcher.rule, why, recipients, passed_over, Spread(lane, case.asset_id, names, last))

    def _reach_of_rule(
        self, matcher: Matcher, asset_id: int, at: datetime | None, share: Share | None = None
    ) -> Reach:
        rule = matcher.rule
        origin = Origin(OriginKind.RULE, rule.pk or 0, rule.name)
        reach = together(
            self._audience.reach(one, origin, asset_id, at, share) for one in matcher.parts.destinations
        )
        return Reach([one._replace(rule=rule) for one in reach.recipients], reach.passed_over)

    def _of_workflow(self, case: Case) -> Reach:
        """A recipient who has left goes on receiving until unticked, but is not counted on."""
        origin, recipients = Origin(OriginKind.WORKFLOW, case.asset_id), []
        why = "The service's own alert" if case.kind in _OF_SERVICES else "The workflow's own alert"
        for channel_id, addresses in self._choices[case.asset_id].items():
            if channel := self._configuration.channels.get(channel_id):
                for address in addresses or [""]:
                    one = self._audience.at(origin, channel, address, why)
                    left = address and not one.doubt and self._configuration.directory.find_user(address).miss
                    recipients.append(one._replace(doubt=Obstacle.USER_LEFT) if left else one)
        rotations = (Destination(on_call=name) for name in self._choices[case.asset_id].get(ON_CALL, ()))
        on_call = together(self._audience.reach(one, origin, 0, case.on_call_at) for one in rotations)
        recipients += [one._replace(why=f"{why}: {one.why}") for one in on_call.recipients]
        return Reach(recipients, on_call.passed_over)

    def _of_step(self, policy_id: int, step: EscalationStep, case: Case) -> Reach:
        key = id(step), case.asset_id if "owners" in step.roles else 0, case.on_call_at
        if key not in self._of_steps:
            self._of_steps[key] = together(self._reaches_of_step(self._policy(policy_id), step, case))
        return self._of_steps[key]

    def _reaches_of_step(self, origin: Origin, step: EscalationStep, case: Case) -> Iterator[Reach]:
        """A step's users are emailed through its Email channel, or else the installation's mail server."""

        def reach(**keys: object) -> Reach:
            return self._audience.reach(
                Destination.model_validate(keys), origin, case.asset_id, case.on_call_at
            )

        users = reach(internal="users", users=step.users) if step.users else Reach()
        addresses = [one.address for one in users.recipients]
        by_channel = together(reach(channel=name, recipients=addresses) for name in step.channels)
        mailed = any(one.address and one.channel.active for one in by_channel.recipients)
        ids = {one.address: one.user_id for one in users.recipients}
        people = [one._replace(user_id=ids.get(one.address, 0)) for one in by_channel.recipients]
        yield by_channel._replace(recipients=people)
        yield users._replace(recipients=()) if mailed else users
        if step.teams:
            yield reach(internal="teams", teams=step.teams)
        yield from (reach(internal=role) for role in step.roles)
        yield from (reach(on_call=name) for name in step.on_call)
        yield from (reach(next_on_call=name) for name in step.next_on_call)

    def _policy(self, pk: int) -> Origin:
        return Origin(OriginKind.ESCALATION, pk, self._configuration.policies[pk].name)

    def _with_details(self, case: Case) -> Case:
        details, raised_at = self._details.get(case.id, ({}, None))
        subject = self._audience.subjects.get(case.asset_id)
        return case._replace(
            trigger_input=case.trigger_input or trigger_inputs.of_alert(case.kind, details),
            raised_at=case.raised_at or raised_at,
            table_id=min(subject.tables, default=0) if subject else 0,
        )

    @cached_property
    def _details(self) -> dict[int, tuple[dict[str, object], datetime]]:
        ids = [case.id for case in self._cases if case.id > 0 and trigger_inputs.needs_details(case.kind)]
        rows = Alert.objects.filter(id__among=ids).values_list("id", "details", "raised_at") if ids else ()
        return {pk: (details, raised_at) for pk, details, raised_at in rows}

    @cached_property
    def _choices(self) -> Mapping[int, Choice]:
        return self._configuration.choices({c.asset_id for c in self._cases if c.kind in WORKFLOW_KINDS})

    @cached_property
    def _own_policies(self) -> dict[int, int | None]:
        handlings = Handling.objects.filter(asset__among={case.asset_id for case in self._cases})
        return dict(handlings.values_list("asset", "policy"))

    @cached_property
    def _all_matchers(self) -> list[Matcher]:
        return list(map(Matcher, self._configuration.all_rules))
