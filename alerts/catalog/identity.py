"""From the names that tools use to assets. First seen, first listed: nobody has to register one."""

from collections.abc import Collection
from typing import NamedTuple

from django.dispatch import Signal

from alerts.catalog.models import WORKFLOW_TYPES, Asset
from deliveries.sql import append_rows, exclusive, select, update_rows

# Sent with `originals`: for each new asset's id, the id of the asset that was set up by that name alone.
namesakes_seen = Signal()


class AssetKey(NamedTuple):
    name: str
    source: str
    type: str


def asset_ids(keys: Collection[AssetKey]) -> dict[AssetKey, int]:
    """The id of each asset, which is created if it is new."""
    known = _known(keys)
    if all(key in known for key in keys):
        return known
    with exclusive("catalog"):
        known = _known(keys)
        return known | _create([key for key in dict.fromkeys(keys) if key not in known])


def _known(keys: Collection[AssetKey]) -> dict[AssetKey, int]:
    rows = select(Asset, ["name", "source", "type", "id"], where="name", among={key.name for key in keys})
    return {AssetKey(name, source, kind): pk for name, source, kind, pk in rows}


def _create(keys: list[AssetKey]) -> dict[AssetKey, int]:
    """Settings made for a name without a source must not miss the reports that come with one."""
    declared = Asset.objects.filter(name__among={key.name for key in keys}, any_source=True)
    by_name = {(asset.name, _family(asset.type)): asset for asset in declared}
    adopted, fresh = {}, []
    for key in keys:
        original = by_name.get((key.name, _family(key.type)))
        if original and not original.source:
            original.source = key.source
            adopted[key] = original.pk
        else:
            fresh.append((key, original))

    update_rows(Asset, ["id", "source", "type"], [(pk, key.source, key.type) for key, pk in adopted.items()])
    ids = append_rows(Asset, AssetKey._fields, [tuple(key) for key, _ in fresh])
    if originals := {pk: original.pk for pk, (_, original) in zip(ids, fresh, strict=True) if original}:
        namesakes_seen.send(Asset, originals=originals)
    return adopted | {key: pk for pk, (key, _) in zip(ids, fresh, strict=True)}


def _family(asset_type: str) -> str:
    return "workflow" if asset_type in WORKFLOW_TYPES else asset_type
