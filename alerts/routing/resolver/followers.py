"""Those who hear because they follow an asset. They are added last, so nobody else's lot depends on them."""

from collections.abc import Sequence
from functools import cache

from alerts.incidents.alerts.models import AFFECTING_KINDS
from alerts.routing.following.reach import Followed
from alerts.routing.resolver.audience import Audience
from alerts.routing.resolver.hearing import Hearing, Origin, OriginKind, Recipient
from alerts.routing.resolver.methods import Methods

_MOST_NAMED = 3


def with_followers(hearings: list[Hearing], audience: Audience, methods: Methods) -> list[Hearing]:
    def applies(hearing: Hearing) -> bool:
        case = hearing.case
        return case.kind in AFFECTING_KINDS and not (case.step or case.withheld_for)

    asset_ids = {hearing.case.asset_id for hearing in hearings if applies(hearing)}
    if not (affected := asset_ids and audience.configuration.follows.affected_by(asset_ids)):
        return hearings

    @cache
    def followers_of(asset_id: int, severity: str) -> list[Recipient]:
        """By the methods that go at once: nobody is chased for what they only follow."""
        found = []
        for address, followed in affected[asset_id].items():
            origin = Origin(OriginKind.FOLLOW, followed[0].id, _names(followed))
            one = audience.at(origin, audience.configuration.mail, address, f"They follow {origin.name}")
            found += [way for way in methods.of(audience.as_person(one), severity) if not way.delay]
        return found

    return [
        h._replace(followers=followers_of(h.case.asset_id, h.case.severity))
        if h.case.asset_id in affected and applies(h)
        else h
        for h in hearings
    ]


def _names(followed: Sequence[Followed]) -> str:
    names, more = ", ".join(one.name for one in followed[:_MOST_NAMED]), len(followed) - _MOST_NAMED
    return f"{names} and {more:,} more" if more > 0 else names
