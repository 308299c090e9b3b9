"""Telling what people set on assets from what tools said of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from alerts.facts.catalog.claims import BY_HAND
from alerts.facts.catalog.describe import COLUMNS
from alerts.facts.catalog.models import Asset, Claim


def edited_fields(assets: Collection[Asset], implied: Iterable[tuple[int, int]]) -> dict[int, set[str]]:
    """By id, the fields whose values no tool accounts for. `implied` are links made without a claim."""
    ids = [asset.pk for asset in assets]
    told: defaultdict[tuple[int, str], set[Any]] = defaultdict(set)
    edited = defaultdict(set)
    for pk, teller, said in Claim.objects.filter(asset__among=ids).values_list("asset", "teller", "said"):
        for field, (_, value) in said.items():
            if teller == BY_HAND.name:
                edited[pk].add(field)
            else:
                told[pk, field].update(value if isinstance(value, list) else [value])
    for pk, upstream_id in implied:
        told[pk, "upstream"].add(upstream_id)

    upstream = defaultdict(set)
    links = Asset.upstream.through.objects.filter(from_asset__among=ids)
    for pk, upstream_id in links.values_list("from_asset", "to_asset"):
        upstream[pk].add(upstream_id)
    existing = set(Asset.objects.values_list("id", flat=True))
    for asset in assets:
        if upstream[asset.pk] != told[asset.pk, "upstream"] & existing:
            edited[asset.pk].add("upstream")
        for field in COLUMNS:
            value, of_tools = getattr(asset, field), told[asset.pk, field]
            if set(value) != of_tools if isinstance(value, list) else value and value not in of_tools:
                edited[asset.pk].add(field)
    return dict(edited)
