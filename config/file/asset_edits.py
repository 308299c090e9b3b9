"""What `export` says of tables and their like: only people's edits, since tools report the rest again."""

from collections.abc import Iterator
from typing import Any

from alerts.facts.catalog.edits import edited_fields
from alerts.facts.catalog.models import TYPES_WITH_SOURCE, Asset
from alerts.facts.events.models import Event
from config.file.asset_names import in_order
from config.file.workflow_keys.details import FIELDS, Details
from config.file.workflow_keys.upstream import UpstreamGroup


def edited_keys() -> dict[Asset, dict[str, Any]]:
    assets = in_order(Asset.objects.exclude(type__in=TYPES_WITH_SOURCE))
    checked_tables = Event.objects.filter(table__isnull=False).values_list("asset", "table").distinct()
    edited = edited_fields(assets, checked_tables)
    assets = [asset for asset in assets if asset.pk in edited]
    details, upstream = Details().export(assets), UpstreamGroup().export(assets)
    found = {}
    for asset in assets:
        every = details.get(asset.pk, {}) | upstream.get(asset.pk, {})
        if keys := {key: value for key, value in every.items() if FIELDS.get(key, key) in edited[asset.pk]}:
            found[asset] = keys
    return found


def named_as_upstream() -> Iterator[str | dict[str, Any]]:
    """Every name that an exported file has under `upstream`, in whichever section."""
    with_source = UpstreamGroup().export(list(Asset.objects.filter(type__in=TYPES_WITH_SOURCE).only("id")))
    for keys in (*with_source.values(), *edited_keys().values()):
        yield from keys.get("upstream", ())
