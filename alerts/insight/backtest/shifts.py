"""The moments at which to ask the resolver, so that every shift of a history has its answer."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from alerts.routing.resolver.hearing import Hearing
from alerts.routing.rotations.rota import Rota


class _Eras(NamedTuple):
    starts: list[datetime]
    asked_at: list[datetime]  # for each, the first that had the same people


class Shifts:
    """By asset, for those whose alerts reach a rotation."""

    def __init__(self, hearings: Sequence[Hearing], rota: Rota, start: datetime, end: datetime) -> None:
        @cache
        def eras_of(ids: frozenset[int]) -> _Eras:
            starts, first = rota.eras(ids, start, end), dict[object, datetime]()
            people = (
                tuple(
                    tuple(rota.answerers(pk, at, is_next).people) for pk in ids for is_next in (False, True)
                )
                for at in starts
            )
            return _Eras(starts, [first.setdefault(key, at) for key, at in zip(people, starts, strict=True)])

        rotations = defaultdict[int, frozenset[int]](frozenset)
        for hearing in hearings if rota.rotations else ():
            rotations[hearing.case.asset_id] |= hearing.rotation_ids
        self._eras = {pk: eras_of(ids) for pk, ids in rotations.items() if ids}

    def of(self, asset_id: int) -> Iterable[datetime]:
        return dict.fromkeys(self._eras[asset_id].asked_at) if asset_id in self._eras else ()

    def at(self, asset_id: int, moment: datetime) -> datetime | None:
        if not (eras := self._eras.get(asset_id)):
            return None
        return eras.asked_at[max(bisect_right(eras.starts, moment) - 1, 0)]
