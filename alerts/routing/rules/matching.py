"""Whether one rule matches one run or event, and why. Nothing here reads the database or the clock."""

import re
from collections.abc import Collection
from fnmatch import translate
from functools import cached_property
from typing import NamedTuple

from alerts.accounts.people.names import name_key
from alerts.common.environments import PRODUCTION
from alerts.facts.catalog.subjects import Subject, folded
from alerts.routing.rules import wording
from alerts.routing.rules.models import Rule
from alerts.routing.rules.spec import Filter, Parts
from alerts.routing.rules.trigger_inputs import TriggerInput
from alerts.routing.rules.vocabulary import ONLY_BY_NAME, SOURCES, TRIGGERS

WILDCARD = re.compile(r"[*?[]")
_NOT_LITERAL = re.compile(r"[*?]|\[.*")  # what follows a [ may lie inside a set
_WITH_PATTERNS = ("name", "environment")


class RuleVerdict(NamedTuple):
    matched: bool
    reason: str


class FilterTest:
    """A filter, ready to be tried."""

    def __init__(self, part: Filter) -> None:
        self.part, self.by, self.include = part, part.by, part.include
        self.exact = frozenset(map(name_key, part.values)) if self.by == "owner" else folded(part.values)
        self.patterns = sorted(filter(WILDCARD.search, self.exact)) if self.by in _WITH_PATTERNS else []

    @cached_property
    def pieces(self) -> list[str]:
        """The longest literal piece of each pattern, which whatever it matches must hold."""
        return [max(_NOT_LITERAL.split(pattern), key=len) for pattern in self.patterns]

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        # `translate` makes each * an atomic group, so matching never backtracks over an earlier one.
        return re.compile("|".join(map(translate, self.patterns)))

    def is_about_asset(self, subject: Subject) -> bool:
        """Or else about what happens to it. Any tool can report on a table, but a workflow has one source."""
        return bool(subject.source) if self.by == "source" else self.by not in ("bot", "severity")

    def values_in(self, subject: Subject, what: TriggerInput) -> Collection[str]:
        return getattr(subject, self.by) if self.is_about_asset(subject) else folded([getattr(what, self.by)])

    def passes(self, subject: Subject, what: TriggerInput) -> bool:
        if self.by == "bot":
            return what.by_bot == self.include
        return self.admits(self.values_in(subject, what))

    def admits(self, values: Collection[str]) -> bool:
        holds = not self.exact.isdisjoint(values) or (
            bool(self.patterns) and any(map(self._expression.match, values))
        )
        return holds == self.include


class Matcher:
    """A rule, saved or not, ready to be tried."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.parts = Parts.of(rule)
        self.conditions = [FilterTest(part) for part in self.parts.filters]
        self._asks_for_environments = any(c.by == "environment" and c.include for c in self.conditions)

    def reaches(self, subject: Subject) -> bool:
        """Only a filter that includes environments takes a rule beyond production."""
        return self._asks_for_environments or PRODUCTION in subject.environment

    def fires_on(self, trigger_input: TriggerInput) -> bool:
        if trigger_input.void:
            return False
        if not self.parts.triggers:
            return trigger_input.trigger not in ONLY_BY_NAME
        return any(
            trigger.on == trigger_input.trigger
            and (not trigger.values or not trigger_input.values.isdisjoint(trigger.values))
            for trigger in self.parts.triggers
        )

    def stopped_by(self, subject: Subject, what: TriggerInput) -> FilterTest | None:
        return next((c for c in self.conditions if not c.passes(subject, what)), None)

    def covers(self, subject: Subject) -> bool:
        """Whether anything that happens to the asset could pass the sources and filters."""
        return (
            subject.type in self.parts.sources
            and self.reaches(subject)
            and all(c.admits(getattr(subject, c.by)) for c in self.conditions if c.is_about_asset(subject))
        )

    def verdict(self, subject: Subject, trigger_input: TriggerInput) -> RuleVerdict:
        source = SOURCES[subject.type]
        if not self.rule.active:
            return RuleVerdict(False, "The rule is inactive.")
        if subject.type not in self.parts.sources:
            return RuleVerdict(
                False, f"{source} is not among its asset types ({wording.sources(self.parts)})."
            )
        if not self.reaches(subject):
            [environment] = subject.environment
            return RuleVerdict(False, f'It has no filter that asks for the environment "{environment}".')
        if trigger_input.void:
            return RuleVerdict(False, f"{trigger_input.void}, so no rule sees it.")
        if stop := self.stopped_by(subject, trigger_input):
            clause = wording.condition(stop.part)
            if stop.include and stop.by in ("severity", "source", "environment"):
                found = wording.listed(stop.values_in(subject, trigger_input)) or "unknown"
                return RuleVerdict(False, f'It has the filter "{clause}", and here that is {found}.')
            if stop.include:
                return RuleVerdict(False, f'{subject.label} does not pass the filter "{clause}".')
            return RuleVerdict(False, f'{subject.label} is excluded by the filter "{clause}".')

        if not self.fires_on(trigger_input):
            if not self.parts.triggers:
                label = TRIGGERS[trigger_input.trigger].label
                return RuleVerdict(False, f"Only a rule with the trigger {label} hears of this.")
            fitting = [t for t in self.parts.triggers if subject.type in TRIGGERS[t.on].sources]
            if not fitting:
                return RuleVerdict(False, f"None of its triggers applies to the source {source}.")
            what = wording.trigger_input(trigger_input)
            return RuleVerdict(False, f"It is triggered by {wording.triggers(fitting)}, and this was {what}.")
        return RuleVerdict(True, self.why_it_matched(subject, trigger_input))

    def why_it_matched(self, subject: Subject, trigger_input: TriggerInput) -> str:
        what = wording.trigger_input(trigger_input)
        filters = f"{subject.label} passes its filters" if self.conditions else "it has no filter"
        trigger = f"{what} triggers it" if self.parts.triggers else "every event triggers it"
        return f"{SOURCES[subject.type]} is among its asset types, {filters}, and {trigger}."
