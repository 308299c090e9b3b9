from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import Any, ClassVar

from django.core.exceptions import ValidationError

from alerts.facts.catalog.models import Asset
from config.file.session import Session, differences
from config.file.workflow_keys.group import K, KeyGroup, tell


class SettingsGroup(KeyGroup[K]):
    """Keys that are the fields of a named tuple, of which each workflow has one."""

    default: ClassVar[Any]
    names: ClassVar[Mapping[str, str]]  # the key of each field
    stored: Callable[[Collection[int]], Mapping[int, Any]]
    check: Callable[[Any], None]
    save: Callable[[Mapping[int, Any]], None]
    save_first: Callable[[Mapping[int, Any]], None]

    @abstractmethod
    def read(self, entry: K, field: str, value: Any, session: Session) -> Any:
        """A field's value, given its key's."""

    @abstractmethod
    def spelt(self, settings: Mapping[int, Any]) -> Mapping[int, dict[str, Any]]:
        """By asset id, every key as the file would have it."""

    def apply(self, entries: Mapping[Asset, K], session: Session) -> None:
        stored = self.stored([asset.pk for asset in entries])
        self._save(self._wanted(entries, stored, session), stored, session)

    def start(self, entries: Mapping[Asset, K], session: Session) -> None:
        stored = self.stored([asset.pk for asset in entries])
        self._save(self._wanted(entries, stored, session), stored, session, first=True)

    def _wanted(
        self, entries: Mapping[Asset, K], stored: Mapping[int, Any], session: Session
    ) -> dict[Asset, Any]:
        wanted = {}
        for asset, entry in entries.items():
            given = {
                field: self.read(entry, field, getattr(entry, key), session)
                for field, key in self.names.items()
                if entry.given(key)
            }
            wanted[asset] = (self.default if session.prune else stored[asset.pk])._replace(**given)
            try:
                self.check(wanted[asset])
            except ValidationError as invalid:
                session.refuse_invalid(entry, invalid, self.names)
                del wanted[asset]
        return wanted

    def prune(self, unlisted: Collection[Asset], session: Session) -> None:
        self._save(dict.fromkeys(unlisted, self.default), self.stored([a.pk for a in unlisted]), session)

    def export(self, workflows: Collection[Asset]) -> dict[int, dict[str, Any]]:
        spelt = self.spelt(self.stored([asset.pk for asset in workflows]))
        return {pk: self.keys.written(**keys) for pk, keys in spelt.items()}

    def _save(
        self, wanted: Mapping[Asset, Any], stored: Mapping[int, Any], session: Session, first: bool = False
    ) -> None:
        changed = {asset.pk: settings for asset, settings in wanted.items() if settings != stored[asset.pk]}
        (self.save_first if first else self.save)(changed)
        old, new = self.spelt({pk: stored[pk] for pk in changed}), self.spelt(changed)
        for asset in wanted:
            if asset.pk in changed:
                tell(session, asset, differences(old[asset.pk], new[asset.pk]), audit=first)
