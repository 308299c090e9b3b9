"""Whether one rule matches one happening, and why. Nothing here reads the database or the clock."""

import re
from collections.abc import Collection
from fnmatch import translate
from functools import cached_property
from typing import NamedTuple

from alerts.facts.catalog.subjects import Subject, folded
from alerts.routing.rules import wording
from alerts.routing.rules.happenings import Happening
from alerts.routing.rules.models import Rule
from alerts.routing.rules.spec import Filter, Parts
from alerts.routing.rules.vocabulary import SOURCES, TRIGGERS

WILDCARD = re.compile(r"[*?[]")
_NOT_LITERAL = re.compile(r"[*?]|\[.*")  # what follows a [ may lie inside a set


class Verdict(NamedTuple):
    matched: bool
    reason: str


class Condition:
    """A filter, ready to be tried."""

    def __init__(self, part: Filter) -> None:
        self.part, self.by, self.include = part, part.by, part.include
        self.exact = folded(part.values)
        self.patterns = sorted(filter(WILDCARD.search, self.exact)) if self.by == "name" else []

    @cached_property
    def pieces(self) -> list[str]:
        """The longest literal piece of each pattern, which whatever it matches must hold."""
        return [max(_NOT_LITERAL.split(pattern), key=len) for pattern in self.patterns]

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        # `translate` makes each * an atomic group, so matching never backtracks over an earlier one.
        return re.compile("|".join(map(translate, self.patterns)))

    def passes(self, subject: Subject, by_bot: bool) -> bool:
        if self.by == "bot":
            return by_bot == self.include
        return self.admits(getattr(subject, self.by))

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
        self.conditions = [Condition(part) for part in self.parts.filters]

    def fires_on(self, happening: Happening) -> bool:
        if happening.void:
            return False
        return not self.parts.triggers or any(
            trigger.on == happening.trigger
            and (not trigger.values or not happening.values.isdisjoint(trigger.values))
            for trigger in self.parts.triggers
        )

    def stopped_by(self, subject: Subject, by_bot: bool) -> Condition | None:
        return next((c for c in self.conditions if not c.passes(subject, by_bot)), None)

    def covers(self, subject: Subject) -> bool:
        """Whether anything that happens to the asset could pass the sources and filters."""
        return subject.type in self.parts.sources and all(
            c.by == "bot" or c.passes(subject, False) for c in self.conditions
        )

    def verdict(self, subject: Subject, happening: Happening) -> Verdict:
        source = SOURCES[subject.type]
        if not self.rule.active:
            return Verdict(False, "The rule is inactive.")
        if subject.type not in self.parts.sources:
            return Verdict(False, f"{source} is not among its sources ({wording.sources(self.parts)}).")
        if happening.void:
            return Verdict(False, f"{happening.void}, so no rule sees it.")
        if stop := self.stopped_by(subject, happening.by_bot):
            clause = wording.condition(stop.part)
            if stop.include:
                return Verdict(False, f'{subject.label} does not pass the filter "{clause}".')
            return Verdict(False, f'{subject.label} is excluded by the filter "{clause}".')

        if not self.fires_on(happening):
            fitting = [t for t in self.parts.triggers if subject.type in TRIGGERS[t.on].sources]
            if not fitting:
                return Verdict(False, f"None of its triggers applies to the source {source}.")
            what = wording.happening(happening)
            return Verdict(False, f"It is triggered by {wording.triggers(fitting)}, and this was {what}.")
        return Verdict(True, self.why_it_matched(subject, happening))

    def why_it_matched(self, subject: Subject, happening: Happening) -> str:
        what = wording.happening(happening)
        filters = f"{subject.label} passes its filters" if self.conditions else "it has no filter"
        trigger = f"{what} triggers it" if self.parts.triggers else "every event triggers it"
        return f"{SOURCES[subject.type]} is among its sources, {filters}, and {trigger}."
