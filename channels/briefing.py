"""What a reader needs in order to act on an alert, as labelled lines."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from channels.message import AssetInfo, Briefing
from channels.text import cut, one_line, web_link

MOST_COUNTED = 500
_NAMED = 3  # of each list
_CLOSING_LINK = re.compile(r"(?:^| )(https?://\S+)$", re.IGNORECASE)


class Fact(NamedTuple):
    label: str
    text: str  # clean, short and unescaped
    url: str = ""  # follows the text
    essential: bool = False  # the last to be dropped

    @property
    def link_text(self) -> str:
        """The address itself, so that a reported link cannot pass for another."""
        host, slash, path = self.url.partition("://")[2].partition("/")
        return host + slash + cut(path, 30)

    @property
    def lead(self) -> str:
        """All that comes before the link."""
        return f"{self.label}: {self.text}{' ' if self.text and self.url else ''}"

    def as_text(self) -> str:
        return self.lead + self.url


def facts_of(briefing: Briefing, listed: Collection[int]) -> list[Fact]:
    """`listed` are the assets that have their own entry in the message."""
    failing = [asset.name for asset in briefing.followers if asset.id not in listed]
    facts = [
        Fact("Broken", _some(briefing.broken), essential=True),
        Fact("Owners" if len(briefing.owners) > 1 else "Owner", _some(briefing.owners), essential=True),
        _runbook(one_line(briefing.runbook)),
        Fact("About", cut(one_line(briefing.description), 160)),
        Fact("Also affected", _some(failing)),
        Fact("Downstream", _by_type(briefing.downstream)),
        Fact("File", cut(one_line(briefing.file), 160)),
        Fact("Host", cut(one_line(briefing.host), 80)),
        Fact("Link", "", web_link(briefing.tool_url)),
    ]
    return [fact for fact in facts if fact.text or fact.url]


def _runbook(words: str) -> Fact:
    found = _CLOSING_LINK.search(words)
    url = web_link(found[1]) if found else ""
    return Fact("Runbook", cut(words[: found.start()] if found and url else words, 300), url, essential=True)


def _by_type(assets: Sequence[AssetInfo]) -> str:
    """Each type is named, so that many tables do not hide one dashboard."""
    names = defaultdict(list)
    for asset in assets:
        names[asset.type.replace("_", " ")].append(asset.name)
    return "; ".join(f"{kind}{'s' * (len(some) > 1)} {_some(some)}" for kind, some in sorted(names.items()))


def _some(names: Sequence[str]) -> str:
    shown = ", ".join(cut(one_line(name), 60) for name in names[:_NAMED])
    if len(names) > _NAMED + MOST_COUNTED:
        return f"{shown} and over {MOST_COUNTED:,} more"
    return f"{shown} and {len(names) - _NAMED:,} more" if len(names) > _NAMED else shown
