from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Generic, TypeVar

from alerts.accounts.audit.trail import Action, AuditedRow
from alerts.facts.catalog.models import Asset
from config.file.asset_names import noun_of
from config.file.entry import Entry
from config.file.session import Session

K = TypeVar("K", bound=Entry)


class KeyGroup(ABC, Generic[K]):
    """Some keys of a workflow's entry. Each method gets all workflows at once, and works on the set."""

    keys: type[K]

    @abstractmethod
    def apply(self, entries: Mapping[Asset, K], session: Session) -> None:
        """A key that an entry leaves out stays as it is, unless `session.prune` is set."""

    def start(self, entries: Mapping[Asset, K], session: Session) -> None:
        """For workflows that are first seen. A report holds `catalog_lock`, so take no lock before that."""
        self.apply(entries, session)

    def prune(self, unlisted: Collection[Asset], session: Session) -> None:
        """Remove what people configured for these workflows. What tools reported stays."""

    @abstractmethod
    def export(self, workflows: Collection[Asset]) -> Mapping[int, dict[str, Any]]:
        """By asset id, the keys that differ from their defaults."""


def tell(session: Session, asset: Asset, details: Sequence[str], *, audit: bool = True) -> None:
    """Add to the list of changes and, unless the function that stores it does so, to the audit trail."""
    session.changed(noun_of(asset), str(asset), details)
    if audit and details:
        session.asset_changes[Action.CHANGED].append(
            AuditedRow(asset.pk, str(asset), {"file": (None, details)})
        )
