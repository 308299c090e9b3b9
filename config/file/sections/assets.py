from collections.abc import Hashable, Iterator, Sequence
from typing import Annotated, Any

from pydantic import Field

from alerts.common.lengths import MAX_NAME
from alerts.facts.catalog.models import TYPES_WITH_SOURCE, AssetType
from config.file.asset_edits import edited_keys
from config.file.asset_names import AssetName, Catalog, EnvironmentKey
from config.file.section import Section
from config.file.session import Session
from config.file.values import Many, Name, OneOf
from config.file.workflow_keys.details import DetailKeys, Details
from config.file.workflow_keys.upstream import UpstreamGroup

_TABLE = AssetType.TABLE.value
_TYPES = [choice for choice in AssetType.choices if choice[0] not in TYPES_WITH_SOURCE]


class TableName(AssetName):
    type: Annotated[str, OneOf("type", lambda: AssetType.choices)] | None = _TABLE


class AssetEntry(EnvironmentKey, DetailKeys):
    name: Annotated[Name, Field(max_length=MAX_NAME)]
    type: Annotated[str, OneOf("type", lambda: _TYPES)] = _TABLE
    upstream: Many[TableName] = []
    """What it is made from. A bare name is a table."""


class Assets(Section[AssetEntry]):
    """What is known about tables, topics, containers, tests, suites and contracts."""

    # Tools report all of these keys too, so `--prune` takes nothing.
    key = "assets"
    noun = "asset"
    entry = AssetEntry

    def identity(self, entry: AssetEntry) -> Hashable:
        return entry.name, entry.type, entry.environment

    def apply(self, entries: Sequence[AssetEntry], session: Session) -> None:
        catalog = Catalog({entry.name for entry in entries})
        names = ((AssetName(name=entry.name, type=entry.type), entry.environment) for entry in entries)
        assets = [(catalog.matching(*name) or [catalog.add(*name)])[0] for name in names]
        catalog.save(session)
        matched: dict[Any, Any] = dict(zip(assets, entries, strict=True))
        Details().apply(matched, session)
        UpstreamGroup().apply(matched, session)

    def export(self) -> Iterator[dict[str, Any]]:
        for asset, keys in edited_keys().items():
            if "upstream" in keys:
                keys["upstream"] = list(map(_with_tables_bare, keys["upstream"]))
            yield AssetEntry.written(name=asset.name, type=asset.type, environment=asset.environment) | keys


def _with_tables_bare(name: str | dict[str, Any]) -> str | dict[str, Any]:
    if isinstance(name, str):
        return {"name": name, "type": AssetType.PIPELINE.value}
    return name["name"] if name["type"] == _TABLE else name
