from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import Any, ClassVar

from django.core.exceptions import ValidationError

from alerts.facts.catalog.models import Asset
from config.file.draft import Draft
from config.file.referents import StoredNames
from config.file.session import differences
from config.file.workflow_keys.group import K, KeyGroup


class SettingsGroup(KeyGroup[K]):
    """Keys that are the fields of a named tuple, of which each workflow has one."""

    default: ClassVar[Any]
    names: ClassVar[Mapping[str, str]]  # the key of each field
    stored: Callable[[Collection[int]], Mapping[int, Any]]
    check: Callable[[Any], None]

    @abstractmethod
    def read(self, entry: K, field: str, value: Any, draft: Draft) -> Any:
        """A field's value, given its key's."""

    @abstractmethod
    def spelt(self, settings: Any, names: StoredNames) -> dict[str, Any]:
        """Every key as the file would have it."""

    @abstractmethod
    def store(self, changed: Mapping[Asset, Any], draft: Draft) -> None:
        """Leave the draft what writes them."""

    def apply(self, entries: Mapping[Asset, K], draft: Draft) -> None:
        keys = frozenset(self.names.values())
        given = {a: e for a, e in entries.items() if draft.prune or not keys.isdisjoint(e.model_fields_set)}
        stored = self.stored([asset.pk for asset in given])
        self._change(self._wanted(given, stored, draft), stored, draft)

    def tried(self, entries: Mapping[Asset, K], draft: Draft) -> dict[int, dict[str, Any]]:
        wanted = self._wanted(entries, {asset.pk: self.default for asset in entries}, draft)
        return self._written({asset.pk: settings for asset, settings in wanted.items()}, draft.stored)

    def _wanted(
        self, entries: Mapping[Asset, K], stored: Mapping[int, Any], draft: Draft
    ) -> dict[Asset, Any]:
        wanted, sound = {}, {repr(self.default)}  # many workflows have the same
        for asset, entry in entries.items():
            keys = entry.model_fields_set
            given = {
                field: self.read(entry, field, getattr(entry, key), draft)
                for field, key in self.names.items()
                if key in keys
            }
            settings = (self.default if draft.prune else stored[asset.pk])._replace(**given)
            try:
                if (text := repr(settings)) not in sound:
                    self.check(settings)
                    sound.add(text)
                wanted[asset] = settings
            except ValidationError as invalid:
                draft.refuse_invalid(entry, invalid, self.names)
        return wanted

    def prune(self, unlisted: Collection[Asset], draft: Draft) -> None:
        self._change(dict.fromkeys(unlisted, self.default), self.stored([a.pk for a in unlisted]), draft)

    def export(self, workflows: Collection[Asset]) -> dict[int, dict[str, Any]]:
        return self._written(self.stored([asset.pk for asset in workflows]), StoredNames())

    def _written(self, settings: Mapping[int, Any], names: StoredNames) -> dict[int, dict[str, Any]]:
        own = {pk: one for pk, one in settings.items() if one != self.default}
        return {pk: self.keys.written(**self.spelt(one, names)) for pk, one in own.items()}

    def _change(self, wanted: Mapping[Asset, Any], stored: Mapping[int, Any], draft: Draft) -> None:
        changed = {asset: settings for asset, settings in wanted.items() if settings != stored[asset.pk]}
        for asset, settings in changed.items():
            old, new = self.spelt(stored[asset.pk], draft.stored), self.spelt(settings, draft.stored)
            draft.tell(asset, differences(old, new))
        if staying := {a: settings for a, settings in changed.items() if a.pk not in draft.catalog.deleted}:
            self.store(staying, draft)
