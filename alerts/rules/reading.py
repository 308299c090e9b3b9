"""A saved rule's parts and sentence. They cost more to work out than the rule does to fetch."""

from functools import lru_cache

from alerts.rules import wording
from alerts.rules.models import Rule
from alerts.rules.spec import Parts


def reading_of(rule: Rule) -> tuple[Parts, str]:
    return _reading(rule, rule.stamp)


@lru_cache(maxsize=1_024)
def _reading(rule: Rule, _stamp: int) -> tuple[Parts, str]:
    parts = Parts.of(rule)
    return parts, wording.sentence(parts)
