from collections.abc import Hashable, Iterator, Sequence
from typing import Annotated, Any

from pydantic import Field

from alerts.common.lengths import MAX_NAME
from alerts.detection.tables.models import Limits
from alerts.facts.catalog.models import TYPES_WITH_SOURCE, Asset, AssetType
from config.file.asset_edits import edited_keys
from config.file.asset_names import AssetName, EnvironmentKey, in_order
from config.file.draft import Draft
from config.file.section import Section
from config.file.table_limits import LimitKeys, TableLimits
from config.file.values import Many, Name, OneOf
from config.file.workflow_keys.details import DetailKeys, Details
from config.file.workflow_keys.upstream import UpstreamGroup

_TABLE = AssetType.TABLE.value
_TYPES = [choice for choice in AssetType.choices if choice[0] not in TYPES_WITH_SOURCE]


class TableName(AssetName):
    type: Annotated[str, OneOf("type", lambda: AssetType.choices)] | None = _TABLE


class AssetEntry(EnvironmentKey, DetailKeys, LimitKeys):
    name: Annotated[Name, Field(max_length=MAX_NAME)]
    type: Annotated[str, OneOf("type", lambda: _TYPES)] = _TABLE
    upstream: Many[TableName] = []
    """What it is made from. A bare name is a table."""


class Assets(Section[AssetEntry]):
    """What is known about tables, topics, containers, tests, suites and contracts."""

    # Tools report all but a table's limits too, so `--prune` takes only those.
    key = "assets"
    noun = "asset"
    entry = AssetEntry
    of_assets = True

    def identity(self, entry: AssetEntry) -> Hashable:
        return entry.name, entry.type, entry.environment

    def draft(self, entries: Sequence[AssetEntry], draft: Draft) -> None:
        catalog = draft.catalog
        catalog.load(entry.name for entry in entries)
        names = ((AssetName(name=entry.name, type=entry.type), entry.environment) for entry in entries)
        assets = [(catalog.matching(*name) or [catalog.add(*name)])[0] for name in names]
        matched: dict[Any, Any] = dict(zip(assets, entries, strict=True))
        Details().apply(matched, draft)
        UpstreamGroup().apply(matched, draft)
        for entry in entries:
            for key in filter(entry.given, Limits._fields) if entry.type != _TABLE else ():
                draft.refuse(entry, (key,), "Only a table has monitors.")
        tables = {asset: entry for asset, entry in matched.items() if entry.type == _TABLE}
        TableLimits().apply(tables, draft)
        if draft.prune:
            TableLimits().prune([asset for asset in _limited() if asset not in tables], draft)

    def export(self) -> Iterator[dict[str, Any]]:
        edited, limited = edited_keys(), _limited()
        limits = TableLimits().export(limited)
        for asset in in_order(Asset.objects.filter(id__among=[asset.pk for asset in (*edited, *limited)])):
            keys = edited.get(asset, {}) | limits.get(asset.pk, {})
            if "upstream" in keys:
                keys["upstream"] = list(map(_with_tables_bare, keys["upstream"]))
            yield AssetEntry.written(name=asset.name, type=asset.type, environment=asset.environment) | keys


def _limited() -> list[Asset]:
    return list(Asset.objects.filter(table_limits__isnull=False))


def _with_tables_bare(name: str | dict[str, Any]) -> str | dict[str, Any]:
    if isinstance(name, str):
        return {"name": name, "type": AssetType.PIPELINE.value}
    return name["name"] if name["type"] == _TABLE else name
