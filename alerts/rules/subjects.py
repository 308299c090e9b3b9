"""Assets as filters see them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from alerts.catalog.models import Asset, AssetType
from alerts.rules.vocabulary import CHECK_TYPES


class Subject(NamedTuple):
    """The four sets are named after their filters, and case-folded. A check has its tables' values too."""

    id: int
    type: str
    label: str
    name: frozenset[str]
    owner: frozenset[str]
    domain: frozenset[str]
    tag: frozenset[str]
    tables: tuple[int, ...] = ()


def subjects_of(asset_ids: Collection[int]) -> dict[int, Subject]:
    return subjects_in(Asset.objects.filter(id__among=asset_ids)) if asset_ids else {}


def subjects_in(assets: QuerySet[Asset]) -> dict[int, Subject]:
    rows = _rows(assets)
    tables_of = defaultdict(list)
    if checks := [row.id for row in rows if row.type in CHECK_TYPES]:
        links = Asset.upstream.through.objects.filter(
            from_asset__among=checks, to_asset__type=AssetType.TABLE
        )
        pairs = sorted(links.values_list("from_asset", "to_asset"))
        tables = {row.id: row for row in _rows(Asset.objects.filter(id__among={pk for _, pk in pairs}))}
        for check_id, table_id in pairs:
            tables_of[check_id].append(tables[table_id])
    return {row.id: _subject(row, tables_of.get(row.id, ())) for row in rows}


def folded(values: Iterable[str]) -> frozenset[str]:
    return frozenset(map(str.casefold, filter(None, values)))


def _rows(assets: QuerySet[Asset]) -> list[Any]:
    return list(assets.values_list("id", "type", "name", "owners", "domain", "tags", named=True))


def _subject(own: Any, tables: Sequence[Any]) -> Subject:
    rows = (own, *tables)
    return Subject(
        own.id,
        own.type,
        own.name,
        folded([row.name for row in rows]),
        folded([owner for row in rows for owner in row.owners]),
        folded([row.domain for row in rows]),
        folded([tag for row in rows for tag in row.tags]),
        tuple([table.id for table in tables]),
    )
