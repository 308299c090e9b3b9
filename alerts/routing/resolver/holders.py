"""Who holds a role on an asset, and on those downstream of it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, reduce
from operator import or_
from typing import NamedTuple

import orjson
from django.db.models import TextField
from django.db.models.functions import Cast

from alerts.accounts.people.directory import Contact, MissCode
from alerts.facts.catalog.addresses import only_reported
from alerts.facts.catalog.lineage import bits_below, links_below, names_below, reversed_links, walk, walking
from alerts.facts.catalog.models import Asset
from alerts.routing.resolver.crowding import Share
from alerts.routing.resolver.hearing import Recipient


class Name(NamedTuple):
    reported: bool  # an address outside the installation's domains, which only a report named
    text: str


class Holder(NamedTuple):
    name: str
    contact: Contact
    why: str
    may_be_left_out: bool = False


class Found(NamedTuple):
    holders: list[Holder]
    is_cut: bool


class Holders:
    """Of one role within one depth, for the assets given at the start.

    Those who are left out cost nothing each: the names below an asset are the bits of one number.
    """

    def __init__(
        self,
        role: str,
        depth: float,
        starts: Collection[int],
        find: Callable[..., Contact],
        recipients_of: Callable[[Holder], Sequence[Recipient]],
    ) -> None:
        self._role, self._depth, self._starts, self._find = role, depth, starts, find
        self._links = links_below(starts) if depth else {}
        assets = Asset.objects.filter(id__among={*starts}.union(*self._links.values()))
        rows = list(assets.values_list("id", "name", Cast(role, TextField())))
        self._labels = {pk: label for pk, label, _ in rows}
        parsed = cache(lambda text: [Name(False, name) for name in orjson.loads(text)])
        self._names_of: dict[int, list[Name]] = {pk: parsed(text) for pk, _, text in rows}
        self._mark_outsiders()
        self._recipients_of = cache(lambda name: recipients_of(Holder(name.text, self._contact(name), "")))
        self._allowed = cache(self._find_allowed)

    def on(self, asset_id: int) -> list[str]:
        return [name.text for name in self._names_of.get(asset_id, ())]

    def of(self, starts: Sequence[int], share: Share | None) -> Found:
        """Nearest first. An outsider is told if a person named them on any of the assets."""
        places, is_cut = self._always_told(starts), False
        always = {name.text for name in places}
        if self._depth and share is None:
            pairs = (pair for start in starts for pair in self._all_below[start].items())
            places = dict(sorted(pairs, key=lambda pair: pair[1], reverse=True)) | places
        elif self._depth and share is not None:
            below = reduce(or_, (self._bits_below.get(start, 0) for start in starts))
            below &= ~self._bits_of(places)
            wanted = below & self._allowed(share.names, share.only)
            places, is_cut = places | self._walk_to(wanted, starts), wanted != below
        holders: dict[str, Holder] = {}
        for name, (steps, pk) in sorted(places.items(), key=self._order):
            if name.text not in holders:
                where = f", {steps} step{'s' * (steps > 1)} downstream" if steps else ""
                why = f"among the {self._role} of {self._labels[pk]}{where}"
                may_be_left_out = name.text not in always and not self._takes_all(name)
                holders[name.text] = Holder(name.text, self._contact(name), why, may_be_left_out)
        return Found(list(holders.values()), is_cut)

    def with_bits_above(self, own: Mapping[int, int]) -> Iterator[tuple[Holder, int]]:
        """Those who can be left out, each with the bits of the assets upstream that are not their own."""
        by_asset = bits_below(reversed_links(self._links), own, self._depth)
        above, theirs = defaultdict[Name, int](int), defaultdict[Name, int](int)
        for pk, bits in by_asset.items():
            for name in self._names_of.get(pk, ()):
                above[name] |= bits
                theirs[name] |= own.get(pk, 0)
        for name, bits in above.items():
            if not self._takes_all(name):
                yield Holder(name.text, self._contact(name), "", may_be_left_out=True), bits & ~theirs[name]

    def _order(self, pair: tuple[Name, tuple[int, int]]) -> tuple[bool, int, int, int]:
        name, (steps, pk) = pair
        return name.reported, steps, pk, self._names_of[pk].index(name)

    def _always_told(self, starts: Sequence[int]) -> dict[Name, tuple[int, int]]:
        """The asset's own, and if those come to nobody, the nearest that do. So someone always hears."""
        places = {name: (0, pk) for pk in sorted(starts, reverse=True) for name in self._names_of.get(pk, ())}
        is_heard = not self._depth or any(map(self._recipients_of, places))
        if not is_heard and (ways := [self._nearest[pk] for pk in starts if pk in self._nearest]):
            _, pk = way = min(ways)
            return dict.fromkeys(self._names_of[pk], way) | places
        return places

    def _walk_to(self, wanted: int, starts: Sequence[int]) -> dict[Name, tuple[int, int]]:
        places = {}
        for pk, (steps, _) in walking(self._links, starts, self._depth) if wanted else ():
            for name in self._names_of.get(pk, ()):
                if wanted & self._bits[name]:
                    wanted ^= self._bits[name]
                    places[name] = steps, pk
            if not wanted:
                break
        return places

    def _find_allowed(self, names: frozenset[str], only: bool) -> int:
        return self._bits_of(n for n in self._bits if (n.text in names) == only or self._takes_all(n))

    def _takes_all(self, name: Name) -> bool:
        """A pager is spared followers anyway, and a webhook's program counts on every alert."""
        channels = (one.channel for one in self._recipients_of(name))
        return any(channel.is_pager or channel.provider.takes_every_alert for channel in channels)

    def _contact(self, name: Name) -> Contact:
        return self._find(name.text, reported=name.reported)

    def _bits_of(self, names: Iterable[Name]) -> int:
        return reduce(or_, map(self._bits.__getitem__, names), 0)

    @cached_property
    def _bits(self) -> dict[Name, int]:
        return {name: 1 << place for place, name in enumerate(set().union(*self._names_of.values()))}

    @cached_property
    def _bits_below(self) -> dict[int, int]:
        own = {pk: self._bits_of(names) for pk, names in self._names_of.items() if names}
        return bits_below(self._links, own, self._depth)

    @cached_property
    def _all_below(self) -> dict[int, dict[Name, tuple[int, int]]]:
        return names_below(self._links, self._starts, self._names_of, self._depth)

    @cached_property
    def _nearest(self) -> dict[int, tuple[int, int]]:
        heard = sorted(pk for pk, names in self._names_of.items() if any(map(self._recipients_of, names)))
        return walk(reversed_links(self._links), heard, self._depth)

    def _mark_outsiders(self) -> None:
        outside = {
            name
            for name in set().union(*self._names_of.values())
            if (miss := self._find(name.text, reported=True).miss) and miss.code == MissCode.OUTSIDE_DOMAINS
        }
        concerned = [pk for pk, names in self._names_of.items() if not outside.isdisjoint(names)]
        for pk, reported in only_reported(concerned, self._role).items() if concerned else ():
            self._names_of[pk] = [
                Name(n in outside and n.text in reported, n.text) for n in self._names_of[pk]
            ]
