"""Who a report came from, and what they may report on."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from alerts.facts.catalog.identity import AssetKey


class OutsideLimitsError(Exception):
    """Answered with 403."""


class Reporter(NamedTuple):
    token: str = ""  # its name, so that a token can be replaced; empty for a poll, an import or dbt Cloud
    address: str | None = None
    sources: tuple[str, ...] = ()
    names: tuple[str, ...] = ()

    @property
    def is_limited(self) -> bool:
        return bool(self.sources or self.names)

    def may_report(self, asset: AssetKey) -> bool:
        return _fits(asset.source, self.sources) and _fits(asset.name, self.names)

    def ensure_may_report(self, assets: Iterable[AssetKey]) -> None:
        """Pass a generator, which costs a token without limits nothing."""
        for asset in dict.fromkeys(assets) if self.is_limited else ():
            if not _fits(asset.source, self.sources):
                raise self._refusal("sources", self.sources, asset.source)
            if not _fits(asset.name, self.names):
                raise self._refusal("names", self.names, asset.name)

    def _refusal(self, kind: str, patterns: Sequence[str], given: str) -> OutsideLimitsError:
        limit = f'The token "{self.token}" is limited to the {kind} {", ".join(patterns)}'
        return OutsideLimitsError(f'{limit}, and may not report on "{given}"')


NO_TOKEN = Reporter()


def _fits(text: str, patterns: Sequence[str]) -> bool:
    return not patterns or any(text == pattern or fnmatchcase(text, pattern) for pattern in patterns)
