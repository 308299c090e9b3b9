"""Assets as filters see them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import orjson
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from alerts.facts.catalog.models import CHECK_TYPES, Asset, AssetType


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
    subjects = _own(assets)
    if checks := [pk for pk, subject in subjects.items() if subject.type in CHECK_TYPES]:
        links = Asset.upstream.through.objects.filter(
            from_asset__among=checks, to_asset__type=AssetType.TABLE
        )
        pairs = sorted(links.values_list("from_asset", "to_asset"))
        tables, tables_of = _own(Asset.objects.filter(id__among={pk for _, pk in pairs})), defaultdict(list)
        for check_id, table_id in pairs:
            tables_of[check_id].append(tables[table_id])
        subjects |= {pk: _with_tables(subjects[pk], theirs) for pk, theirs in tables_of.items()}
    return subjects


def folded(values: Iterable[str]) -> frozenset[str]:
    return frozenset(map(str.casefold, filter(None, values)))


def _own(assets: QuerySet[Asset]) -> dict[int, Subject]:
    # Assets share few owners, domains and tags, so each distinct value is parsed and folded once.
    word, listed = cache(lambda text: folded([text])), cache(lambda text: folded(orjson.loads(text)))
    lists = [Cast(name, TextField()) for name in ("owners", "tags")]
    return {
        pk: Subject(pk, kind, name, folded([name]), listed(owners), word(domain), listed(tags))
        for pk, kind, name, domain, owners, tags in assets.values_list("id", "type", "name", "domain", *lists)
    }


def _with_tables(check: Subject, tables: Sequence[Subject]) -> Subject:
    return check._replace(
        name=check.name.union(*(table.name for table in tables)),
        owner=check.owner.union(*(table.owner for table in tables)),
        domain=check.domain.union(*(table.domain for table in tables)),
        tag=check.tag.union(*(table.tag for table in tables)),
        tables=tuple(table.id for table in tables),
    )
