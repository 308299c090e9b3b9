"""The assets that a draft has read, with those that it adds, changes and deletes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from operator import attrgetter
from typing import Any

from django.db.models import QuerySet

from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset, AssetType
from config.file.asset_names import AssetName
from deliveries.db.deleting import delete_rows
from deliveries.db.sql import append_rows, update_rows

ORIGIN = ("source", "type", "any_source")


class Catalog:
    """Each asset is one object, however often it is asked for."""

    def __init__(self, spare_ids: Iterator[int], on_adding: Callable[[Asset], None]) -> None:
        self.read: dict[int, Asset] = {}
        self.unreported: list[int] = []  # those that had no source when they were read
        self.names: set[str] = set()  # every asset with one of these is known
        self.upstream: dict[int, list[int]] = {}  # where the file changes it
        self.deleted: set[int] = set()
        # Which patterns fit a workflow, before and after, if the file changes any.
        self.patterns_for: Callable[[Asset], tuple[Any, ...]] = lambda workflow: ()
        self.written: list[int] | None = None  # the ids of those added, once they have rows
        self._spare_ids, self._on_adding = spare_ids, on_adding
        self._by_name: dict[tuple[str, str], list[Asset]] = defaultdict(list)
        self._added: list[Asset] = []
        self._changed: dict[str, set[Asset]] = defaultdict(set)  # by field
        self._given = {"name", "environment", *ORIGIN}  # the fields that some added asset has

    def load(self, names: Iterable[str]) -> None:
        """Before `namesakes` or `matching` is asked for one of them."""
        if unread := set(names) - self.names:
            self.names |= unread
            for asset in self._rows(Asset.objects.filter(name__among=unread)):
                self._by_name[asset.name, asset.environment].append(asset)

    def by_id(self, ids: Iterable[int]) -> dict[int, Asset]:
        """These stored ones, among others."""
        if unread := set(ids) - self.read.keys():
            assets = list(Asset.objects.filter(id__among=unread))
            self.read |= {asset.pk: asset for asset in assets}
            self.unreported += [asset.pk for asset in assets if not asset.source]
        return self.read

    def of_types(self, types: Collection[str]) -> list[Asset]:
        stored = self._rows(Asset.objects.filter(type__in=types))
        return [*stored, *(asset for asset in self._added if asset.type in types)]

    def _rows(self, assets: QuerySet[Asset]) -> list[Asset]:
        ids = list(assets.order_by("id").values_list("id", flat=True))
        read = self.by_id(ids)
        return [read[pk] for pk in ids if pk in read]

    def namesakes(self, wanted: AssetName, environment: str) -> list[Asset]:
        types = WORKFLOW_TYPES if wanted.type is None or wanted.type in WORKFLOW_TYPES else [wanted.type]
        return [asset for asset in self._by_name[wanted.name, environment] if asset.type in types]

    def matching(self, wanted: AssetName, environment: str) -> list[Asset]:
        namesakes = self.namesakes(wanted, environment)
        if not (wanted.source and wanted.has_source):
            return namesakes
        return [a for a in namesakes if a.source == wanted.source and wanted.type in (None, a.type)]

    def add(self, wanted: AssetName, environment: str) -> Asset:
        source = wanted.source if wanted.has_source else "default"
        asset = Asset(
            id=next(self._spare_ids),
            name=wanted.name,
            source=source,
            type=wanted.type or AssetType.PIPELINE.value,
            environment=environment,
            any_source=not source,
        )
        self._by_name[asset.name, asset.environment].append(asset)
        self._added.append(asset)
        self._on_adding(asset)
        return asset

    def change(self, asset: Asset, fields: Iterable[str]) -> None:
        """Only these are written, so whatever a tool says of the others meanwhile stays."""
        if asset.pk < 0:
            self._given.update(fields)
        else:
            for field in fields:
                self._changed[field].add(asset)

    def concerns(self, unread: Asset) -> bool:
        """Whether the draft would be another, had it known of this asset."""
        return unread.name in self.names or any(self.patterns_for(unread))

    def resting_on_origin(self) -> set[int]:
        """Those for which the write would be wrong if a report has given them their source."""
        return self.deleted | {asset.pk for asset in self._changed.get("source", ())}

    def write(self) -> dict[int, int]:
        """Returns the id of each added asset, by its provisional one."""
        if self.deleted:
            delete_rows(Asset.objects.filter(id__among=self.deleted))
        together = defaultdict(list)
        for field, assets in self._changed.items():
            together[frozenset(map(id, assets))].append(field)
        for fields in together.values():
            row = attrgetter("id", *fields)
            update_rows(Asset, ["id", *fields], list(map(row, self._changed[fields[0]])))
        fields = sorted(self._given)
        self.written = ids = append_rows(Asset, fields, list(map(attrgetter(*fields), self._added)))
        return dict(zip(map(attrgetter("id"), self._added), ids, strict=True))
