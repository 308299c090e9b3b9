"""Many rules, indexed so that a run or event is tried only against the few that could match it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

from django.db import connection

from alerts.facts.catalog.subjects import Subject
from alerts.routing.rules.matching import FilterTest, Matcher
from alerts.routing.rules.models import Rule
from alerts.routing.rules.trigger_inputs import TriggerInput

_REMEMBERED = 20_000
_FILED = ("name", "owner", "domain", "tag")


class Index:
    """Files each rule under the values of one including filter, of which a subject must have one."""

    def __init__(self, matchers: list[Matcher]) -> None:
        self.matchers = matchers
        self._everywhere: list[int] = []
        self._filed: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        options = [[keys for c in matcher.conditions if (keys := _keys(c))] for matcher in matchers]
        demand: defaultdict[tuple[str, str], int] = defaultdict(int)
        for key in (key for option in options for keys in option for key in keys):
            demand[key] += 1
        for position, option in enumerate(options):
            if not option:
                self._everywhere.append(position)
                continue
            # The filter that the fewest other rules share sets this one apart best.
            for key in min(option, key=lambda keys: max(map(demand.__getitem__, keys))):
                self._filed[key].append(position)
        self._lengths = {len(text) for by, text in self._filed if by == "piece"}

    def candidates(self, subject: Subject) -> list[Matcher]:
        positions = set(self._everywhere)
        for key in self._filed.keys() & self._keys_of(subject):
            positions.update(self._filed[key])
        return [self.matchers[position] for position in sorted(positions)]

    def _keys_of(self, subject: Subject) -> Iterator[tuple[str, str]]:
        for by in _FILED:
            yield from ((by, value) for value in getattr(subject, by))
        for name in subject.name:
            for length in self._lengths:
                yield from (("piece", name[i : i + length]) for i in range(len(name) - length + 1))


def _keys(condition: FilterTest) -> set[tuple[str, str]]:
    """A pattern is filed under its longest literal piece. A filter that cannot be filed has no keys."""
    pieces = condition.pieces
    if not (condition.by in _FILED and condition.include and all(pieces)):
        return set()
    return {(condition.by, value) for value in condition.exact} | {("piece", piece) for piece in pieces}


class RuleSet:
    """The rules that can raise or route an alert: the active ones that have a destination."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.matchers = [Matcher(rule) for rule in rules if rule.active and rule.destinations]
        self._index = cache(self._new_index)
        self.listens_for = cache(self._listens_for)
        self.matching = lru_cache(_REMEMBERED)(self._matching)

    def __bool__(self) -> bool:
        return bool(self.matchers)

    def filters_by(self, key: str) -> bool:
        return any(condition.by == key for matcher in self.matchers for condition in matcher.conditions)

    def copy_with(self, rule: Rule | None) -> "RuleSet":
        """The rule takes the place of its saved self. The others are not read again."""
        rule_set = RuleSet([rule] if rule else ())
        others = [matcher for matcher in self.matchers if not rule or matcher.rule.pk != rule.pk]
        rule_set.matchers = sorted([*rule_set.matchers, *others], key=lambda matcher: matcher.rule.name)
        return rule_set

    def _new_index(self, source: str, trigger_input: TriggerInput) -> Index:
        return Index([m for m in self.matchers if source in m.parts.sources and m.fires_on(trigger_input)])

    def _listens_for(self, sources: tuple[str, ...], trigger_input: TriggerInput) -> bool:
        """Whether it is worth reading the assets."""
        return any(self._index(source, trigger_input.for_triggers()).matchers for source in sources)

    def _matching(self, subject: Subject, trigger_input: TriggerInput) -> tuple[Matcher, ...]:
        candidates = self._index(subject.type, trigger_input.for_triggers()).candidates(subject)
        return tuple(m for m in candidates if m.reaches(subject) and not m.stopped_by(subject, trigger_input))


def current_rules() -> RuleSet:
    """The saved rules. While none has changed, this costs one small query."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT count(*), sum(stamp) FROM {Rule._meta.db_table}")
        return _rules_at(cursor.fetchone())


@lru_cache(maxsize=1)
def _rules_at(edition: tuple[int, Any]) -> RuleSet:
    return RuleSet(Rule.objects.all() if edition[0] else ())
