"""What a mute covers among the assets that are known today."""

import re
from fnmatch import filter as matching
from functools import cached_property
from typing import NamedTuple

from alerts.accounts.people.directory import Directory
from alerts.accounts.people.names import name_key
from alerts.common.environments import marked
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Mute
from channels.text import cut

_BETWEEN_COMMAS = re.compile(r"(?:\[[^][]*]|[^,])+")  # a pattern's [a,b] stays whole


class Gap(NamedTuple):
    whole: bool  # it covers nothing at all
    text: str


class KnownAssets:
    """Read once, to ask about many mutes."""

    @cached_property
    def _names(self) -> set[str]:
        known = Asset.objects.values_list("name", "environment")
        return {one for name, environment in known for one in (name, marked(name, environment))}

    @cached_property
    def _owners(self) -> set[str]:
        return set().union(*map(Directory().keys_of, _words_in("owners")))

    @cached_property
    def _tags(self) -> set[str]:
        return set(map(str.casefold, _words_in("tags")))

    def match(self, pattern: str) -> bool:
        return pattern in self._names or bool(matching(self._names, pattern))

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


def _words_in(field: str) -> set[str]:
    return {word for words in Asset.objects.values_list(field, flat=True) for word in words}
