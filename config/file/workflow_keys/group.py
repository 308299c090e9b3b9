from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, Generic, TypeVar

from alerts.facts.catalog.models import Asset
from config.file.draft import Draft
from config.file.entry import Entry

K = TypeVar("K", bound=Entry)


class KeyGroup(ABC, Generic[K]):
    """Some keys of a workflow's entry. Each method gets all workflows at once, and works on the set."""

    keys: type[K]

    @abstractmethod
    def apply(self, entries: Mapping[Asset, K], draft: Draft) -> None:
        """A key that an entry leaves out stays as it is, unless `draft.prune` is set.

        A report that holds `catalog_lock` may be what writes it, so take no earlier lock for a workflow that
        is first seen.
        """

    @abstractmethod
    def tried(self, entries: Mapping[Asset, K], draft: Draft) -> Mapping[int, dict[str, Any]]:
        """What `export` would say if these new workflows were given the entries. Faults are refused."""

    def prune(self, unlisted: Collection[Asset], draft: Draft) -> None:
        """Remove what people configured for these workflows. What tools reported stays."""

    @abstractmethod
    def export(self, workflows: Collection[Asset]) -> Mapping[int, dict[str, Any]]:
        """By asset id, the keys that differ from their defaults."""
