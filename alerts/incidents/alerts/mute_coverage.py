"""What a mute covers among the assets that are known today."""

import re
from collections.abc import Iterable
from fnmatch import filter as matching
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from django.db.models import Q, QuerySet, Subquery

from alerts.accounts.people.directory import Directory
from alerts.accounts.people.names import name_key
from alerts.common.environments import marked
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.subjects import lists_in
from alerts.incidents.alerts.models import Mute
from channels.text import cut

_BETWEEN_COMMAS = re.compile(r"(?:\[[^][]*]|[^,])+")  # a pattern's [a,b] stays whole
_WILDCARD = re.compile(r"[][*?]")
_MOST_SAMPLES = 100


class Gap(NamedTuple):
    whole: bool  # it covers nothing at all
    text: str


class KnownAssets:
    """Read once, to ask about many mutes. Those that are named here seldom need every asset's name."""

    def __init__(self, mutes: Iterable[Mute] = ()) -> None:
        self._expected = {pattern for mute in mutes for pattern in mute.assets}

    @cached_property
    def _likely_names(self) -> set[str]:
        """The expected names that exist, and for each pattern one that starts and ends as it does."""
        samples = [
            Subquery(
                Asset.objects.filter(name__startswith=parts[0], name__endswith=parts[-1]).values("id")[:1]
            )
            for parts in islice(
                (p for p in map(_WILDCARD.split, self._expected) if len(p) > 1), _MOST_SAMPLES
            )
        ]
        return _names_of(Asset.objects.filter(Q(name__among=self._expected) | Q(id__in=samples)))

    @cached_property
    def _names(self) -> set[str]:
        return _names_of(Asset.objects.all())

    @cached_property
    def _owners(self) -> set[str]:
        return set().union(*map(Directory().keys_of, _words_in("owners")))

    @cached_property
    def _tags(self) -> set[str]:
        return set(map(str.casefold, _words_in("tags")))

    def match(self, pattern: str) -> bool:
        if pattern in self._expected:
            found = _fits(self._likely_names, pattern)
            if found or not _WILDCARD.search(pattern):
                return found
        return _fits(self._names, pattern)

    def split(self, line: str) -> list[str]:
        """At its commas, unless they are part of an asset's name."""
        if "," not in line or self.match(line):
            return [line]
        return [name for part in _BETWEEN_COMMAS.findall(line) if (name := part.strip())]

    def _unmatched(self, mute: Mute) -> list[str]:
        return [
            *(f'the name "{name}"' for name in mute.assets if not self.match(name)),
            *(f'the owner "{owner}"' for owner in mute.owners if name_key(owner) not in self._owners),
            *(f'the tag "{tag}"' for tag in mute.tags if tag.casefold() not in self._tags),
        ]

    def gap_in(self, mute: Mute) -> Gap | None:
        if not (unmatched := self._unmatched(mute)):
            return None
        whole = len(unmatched) == len(mute.assets) + len(mute.owners) + len(mute.tags)
        text = f"No asset has {cut(' or '.join(unmatched), 300)}"
        return Gap(whole, f"{text}, so it mutes nothing yet." if whole else f"{text}.")


def _names_of(assets: QuerySet[Asset]) -> set[str]:
    known = assets.values_list("name", "environment")
    return {one for name, environment in known for one in (name, marked(name, environment))}


def _fits(names: set[str], pattern: str) -> bool:
    return pattern in names or bool(matching(names, pattern))


def _words_in(field: str) -> set[str]:
    return {word for words in lists_in(field).values() for word in words}
