"""What stood between an alert and someone who was meant to hear, as the resolver gives it."""

from datetime import datetime

from alerts.accounts.people.directory import Directory
from alerts.accounts.roles import Permission
from alerts.facts.catalog.subjects import subjects_of
from alerts.insight.explain.chain import Answer, Conclusion, Whom, sentence
from alerts.insight.explain.versions import ChoiceHistory, rules_at
from alerts.insight.faults import in_words
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Case, Obstacle, PassedOver
from alerts.routing.resolver.resolve import who_hears

MAX_REASONS = 3
# These say only that nobody was named, and that is the answer when there is no other.
_GENERAL = {Obstacle.NO_CHANNEL_PICKED, Obstacle.FALLBACK_NOT_NEEDED}
_UNMATCHED = {Obstacle.RULE_INACTIVE, Obstacle.RULE_NOT_MATCHED}


def by_obstacle(case: Case, whom: Whom, at: datetime, directory: Directory) -> Answer | None:
    """By the rules and the workflow's channels of that time, the nearest miss first."""
    asset_id = case.asset_id
    rules, subject = rules_at(at), subjects_of([asset_id], directory)[asset_id]
    watching = [rule for rule in rules.values() if subject.type in rule.sources]
    choices = {asset_id: ChoiceHistory.of(asset_id).at(at)}
    configuration = Configuration(rules=watching, choices=choices, directory=directory)
    [hearing] = who_hears([case], configuration, at, later_steps=True, near_misses=True)

    def concerns(one: PassedOver) -> bool:
        named = bool(whom.address and one.name) and whom.address in directory.keys_of(one.name)
        return named or whom.is_at(one.channel.pk if one.channel else None, one.address)

    found = [one for one in hearing.in_the_end.passed_over if one.code not in _GENERAL and concerns(one)]
    if not found:
        return None
    found.sort(key=lambda one: one.code in _UNMATCHED)
    owned = min(subject.tables, default=asset_id)
    faults = list(dict.fromkeys(in_words(one, owned, at) for one in found))[:MAX_REASONS]
    if whom == Whom():
        outcome = Conclusion.NO_RECIPIENTS
    elif found[0].code == Obstacle.TEAM_HEARS_BY_CHANNEL:
        outcome = Conclusion.THROUGH_TEAM
    else:
        outcome = Conclusion.PASSED_OVER
    because = " ".join(sentence(fault.text) for fault in faults)
    return Answer(outcome, because, Permission.VIEW_NOTIFICATIONS, faults[0].fixes)
