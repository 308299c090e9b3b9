"""Applying what tools say about assets.

Several tools and people describe the same asset, so none may overwrite the others. Each teller's last word
is kept as a `Claim`, and only the difference from it reaches the asset.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from alerts.catalog.identity import AssetKey, asset_ids, catalog_lock
from alerts.catalog.models import WORKFLOW_TYPES, Asset, AssetType, Claim
from alerts.catalog.reports import DETAILS, AssetDetails
from alerts.causes.models import note_change
from deliveries.sql import insert_rows, matching, select, update_rows, upsert_rows

_LISTS = ("owners", "followers", "assignees", "mentions", "tags")
COLUMNS = (*_LISTS, "domain", "display_name", "description", "url")
BY_HAND = ""  # the teller of what was there before a tool said the same
_Link = Asset.upstream.through

Said = dict[str, list[Any]]  # for each field, when it was told and its value
Claims = dict[tuple[int, str], Said]  # by asset and teller


class Description(NamedTuple):
    asset: AssetKey
    teller: str  # usually the report's source
    at: datetime
    details: AssetDetails


def describe_assets(descriptions: Sequence[Description]) -> None:
    """Create the assets and bring them up to date. A teller's older word never replaces its newer one."""
    if not descriptions:
        return
    with catalog_lock():
        upstream = [_upstream_keys(description) for description in descriptions]
        ids = asset_ids([d.asset for d in descriptions] + [key for keys in upstream for key in keys])
        tellers = list({(ids[d.asset], d.teller) for d in descriptions})
        before = _claims(id__in=matching(Claim, ["asset", "teller"], tellers))
        after = {key: dict(before.get(key, {})) for key in tellers}
        for (asset, teller, at, details), keys in zip(descriptions, upstream, strict=True):
            said, moment = after[ids[asset], teller], at.timestamp()
            for name in DETAILS & details.model_fields_set:
                field = "url" if name == "link" else name
                if (value := getattr(details, name)) is not None and moment >= said.get(field, [0])[0]:
                    if name == "upstream":
                        value = sorted({ids[key] for key in keys} - {ids[asset]})
                    said[field] = [moment, value]
        if changed := {key: said for key, said in after.items() if _values(said) != _values(before.get(key))}:
            after |= _apply(changed)
        rows = [(*key, said) for key, said in after.items() if said != before.get(key, {})]
        upsert_rows(Claim, ["asset", "teller", "said"], rows, key_fields=2)


def link_assets(links: Iterable[tuple[int, int]]) -> None:
    """Add links, each from an asset to one upstream of it."""
    if insert_rows(_Link, ["from_asset", "to_asset"], sorted(set(links)), returning=["id"]):
        note_change()


def _upstream_keys(description: Description) -> list[AssetKey]:
    asset = description.asset
    usual = AssetType.PIPELINE if asset.type in WORKFLOW_TYPES else AssetType.TABLE
    return [
        AssetKey(other.name, other.source or asset.source, other.type or usual)
        for other in description.details.upstream or ()
    ]


def _claims(**condition: Any) -> Claims:
    rows = Claim.objects.filter(**condition).values_list("asset", "teller", "said")
    return {(asset_id, teller): said for asset_id, teller, said in rows}


def _values(said: Said | None) -> dict[str, Any]:
    return {field: value for field, (_, value) in (said or {}).items()}


def _apply(changed: Claims) -> Claims:
    """Change the assets. Returns what turned out to have been set by hand."""
    stored = Asset.objects.filter(id__among={pk for pk, _ in changed}).values("id", *COLUMNS)
    assets: dict[int, dict[str, Any]] = {row["id"]: {**row, "upstream": []} for row in stored}
    links = _links(assets)
    for asset_id, upstream_id in links:
        assets[asset_id]["upstream"].append(upstream_id)
    claims: defaultdict[int, dict[str, Said]] = defaultdict(dict)
    for (asset_id, teller), said in _claims(asset__among=assets).items():
        claims[asset_id][teller] = said
    for (asset_id, teller), said in changed.items():
        _retell(assets[asset_id], claims[asset_id], teller, said)

    names = ["id", *COLUMNS]
    update_rows(Asset, names, [[asset[name] for name in names] for asset in assets.values()])
    wanted = {(pk, upstream_id) for pk, asset in assets.items() for upstream_id in asset["upstream"]}
    link_assets(wanted - links.keys())
    if dropped := [links[link] for link in links.keys() - wanted]:
        _Link.objects.filter(id__among=dropped).delete()
        note_change()
    return {(pk, BY_HAND): told[BY_HAND] for pk, told in claims.items() if BY_HAND in told}


def _links(ids: Collection[int]) -> dict[tuple[int, int], int]:
    rows = select(_Link, ["from_asset", "to_asset", "id"], where="from_asset", among=ids)
    return {(asset_id, upstream_id): pk for asset_id, upstream_id, pk in rows}


def _retell(asset: dict[str, Any], claims: dict[str, Said], teller: str, said: Said) -> None:
    earlier = _values(claims.pop(teller, None))
    for field, value in _values(said).items():
        if value == earlier.get(field):
            continue
        if not isinstance(value, list):
            if value or asset[field] == earlier.get(field):
                asset[field] = value
            continue
        old, new = set(earlier.get(field, ())), set(value)
        of_others = {item for other in claims.values() if field in other for item in other[field][1]}
        if by_hand := (new - old - of_others) & set(asset[field]):
            claims.setdefault(BY_HAND, {}).setdefault(field, [0, []])[1].extend(by_hand)
        withdrawn = old - new - of_others
        kept = [item for item in asset[field] if item not in withdrawn]
        asset[field] = list(dict.fromkeys(kept + [item for item in value if item not in old]))
    claims[teller] = said
