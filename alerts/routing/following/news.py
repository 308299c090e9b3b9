"""What someone who follows an asset is told. Pure: delivery and backtests both ask here."""

from collections.abc import Iterable
from typing import NamedTuple


class Word(NamedTuple):
    """An alert, as it concerns one person."""

    alert_id: int
    assets: frozenset[int]  # those that they follow and it affects
    critical: bool
    is_over: bool = False


def worth_telling(due: Iterable[Word], known: Iterable[Word]) -> set[int]:
    """The alerts that are the first, or the first critical one, to affect a followed asset.

    `known` are those that the person has heard of, and not yet heard the end of.
    """
    known = list(known)
    telling = {word.alert_id for word in known}  # by another of their methods
    affected = {(pk, grave) for word in known for pk in word.assets for grave in (False, word.critical)}
    for word in sorted(due, key=lambda one: (one.is_over, not one.critical, one.alert_id)):
        if any((pk, word.critical) not in affected for pk in word.assets):
            telling.add(word.alert_id)
            affected |= {(pk, grave) for pk in word.assets for grave in (False, word.critical)}
    return telling
