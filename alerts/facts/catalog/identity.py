"""From the names that tools use to assets. An asset is created when it is first reported."""

import hashlib
from collections.abc import Collection
from typing import NamedTuple

from django.dispatch import Signal

from alerts.common.environments import PRODUCTION
from alerts.common.lengths import MAX_NAME
from alerts.facts.catalog.models import TYPES_WITH_SOURCE, WORKFLOW_TYPES, Asset
from deliveries.db.locks import catalog_lock
from deliveries.db.sql import append_rows, select, update_rows

# Sent with `originals`: for each new asset's id, the id of the asset that was set up by that name alone.
namesakes_seen = Signal()
# Sent after that with `newcomers`, in the transaction that lists them.
workflows_seen = Signal()


class AssetKey(NamedTuple):
    name: str
    source: str
    type: str
    environment: str = PRODUCTION


class Newcomer(NamedTuple):
    """A workflow that is new, or has just got its source."""

    id: int
    like: int | None = None  # a workflow whose own settings count for it; it may be this one
    known_as: AssetKey | None = None  # what that one was, unless it is new too


def asset_ids(keys: Collection[AssetKey]) -> dict[AssetKey, int]:
    """The id of each asset, which is created if it is new."""
    known = _known(keys)
    if all(key in known for key in keys):
        return known
    with catalog_lock():
        known = _known(keys)
        identities = {key: _identity(key) for key in keys if key not in known}
        known |= _create([key for key in dict.fromkeys(identities.values()) if key not in known])
        return known | {key: known[identity] for key, identity in identities.items()}


def fitted_name(name: str, limit: int = MAX_NAME) -> str:
    """For names that we compose or cannot refuse: one that is too long is cut, and stays distinct."""
    if len(name) <= limit:
        return name
    return f"{name[: limit - 13]}…{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def _identity(key: AssetKey) -> AssetKey:
    return key if key.type in TYPES_WITH_SOURCE else AssetKey(key.name, "default", key.type, key.environment)


def _known(keys: Collection[AssetKey]) -> dict[AssetKey, int]:
    rows = select(Asset, [*AssetKey._fields, "id"], where="name", among={key.name for key in keys})
    known = {AssetKey(name, source, kind, environment): pk for name, source, kind, environment, pk in rows}
    if named := {_identity(key): pk for key, pk in known.items() if key.type not in TYPES_WITH_SOURCE}:
        known |= {key: pk for key in keys if (pk := named.get(_identity(key)))}
    return known


def _create(keys: list[AssetKey]) -> dict[AssetKey, int]:
    """Settings made for a name without a source must not miss the reports that come with one."""
    declared = Asset.objects.filter(name__among={key.name for key in keys}, any_source=True)
    by_name = {(asset.name, _family(asset.type), asset.environment): asset for asset in declared}
    adopted, fresh, newcomers = {}, [], {}
    for key in keys:
        original = by_name.get((key.name, _family(key.type), key.environment))
        if original and not original.source:
            newcomers[key] = Newcomer(original.pk, original.pk, _key_of(original))
            original.source, original.type = key.source, key.type
            adopted[key] = original.pk
        else:
            fresh.append((key, original))

    update_rows(Asset, ["id", "source", "type"], [(pk, key.source, key.type) for key, pk in adopted.items()])
    ids = append_rows(Asset, AssetKey._fields, [tuple(key) for key, _ in fresh])
    if originals := {pk: original.pk for pk, (_, original) in zip(ids, fresh, strict=True) if original}:
        namesakes_seen.send(Asset, originals=originals)
    for pk, (key, original) in zip(ids, fresh, strict=True):
        newcomers[key] = Newcomer(pk, original.pk, _key_of(original)) if original else Newcomer(pk)
    if workflows := [one for key, one in newcomers.items() if key.type in WORKFLOW_TYPES]:
        workflows_seen.send(Asset, newcomers=workflows)
    return {key: one.id for key, one in newcomers.items()}


def _key_of(asset: Asset) -> AssetKey:
    return AssetKey(asset.name, asset.source, asset.type, asset.environment)


def _family(asset_type: str) -> str:
    return "workflow" if asset_type in WORKFLOW_TYPES else asset_type
