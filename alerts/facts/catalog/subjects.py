"""Assets as filters and mutes see them, and what a check inherits from its tables."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import orjson
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from alerts.accounts.people.directory import Directory
from alerts.accounts.people.names import name_key
from alerts.common.environments import PRODUCTION
from alerts.facts.catalog.models import CHECK_TYPES, TYPES_WITH_SOURCE, Asset, AssetType


class Subject(NamedTuple):
    """The sets are named after their filters, and case-folded. A check has its tables' values too."""

    id: int
    type: str
    label: str
    name: frozenset[str]
    owner: frozenset[str]  # the `name_key` of every name that an owner has
    domain: frozenset[str]
    tag: frozenset[str]
    tables: tuple[int, ...] = ()
    table_labels: tuple[str, ...] = ()
    environment: frozenset[str] = frozenset({PRODUCTION})  # just one
    source: frozenset[str] = frozenset()  # only of a workflow or a service


def subjects_of(asset_ids: Collection[int], directory: Directory | None = None) -> dict[int, Subject]:
    return subjects_in(Asset.objects.filter(id__among=asset_ids), directory) if asset_ids else {}


def subjects_in(assets: QuerySet[Asset], directory: Directory | None = None) -> dict[int, Subject]:
    directory = directory or Directory()
    subjects = _own(assets, directory)
    if checks := [pk for pk, subject in subjects.items() if subject.type in CHECK_TYPES]:
        pairs = sorted(_table_links(from_asset__among=checks).values_list("from_asset", "to_asset"))
        tables = _own(Asset.objects.filter(id__among={pk for _, pk in pairs}), directory)
        tables_of = defaultdict(list)
        for check_id, table_id in pairs:
            tables_of[check_id].append(tables[table_id])
        subjects |= {pk: _with_tables(subjects[pk], theirs) for pk, theirs in tables_of.items()}
    return subjects


def owned_by(*owners: str) -> list[int]:
    """The assets that any of these people and teams own under any name, with their tables' checks."""
    keys, directory = set(map(name_key, owners)), Directory()
    return _listing("owners", lambda owner: not keys.isdisjoint(directory.keys_of(owner)))


def naming(names: Collection[str], fields: Iterable[str]) -> set[int]:
    """The assets that list any of these names, as spelt, in any of these fields."""
    return {pk for field in fields for pk in _listing(field, names.__contains__)}


def owners_of(assets: Collection[Asset]) -> dict[int, list[str]]:
    """As they were spelt. A check has its tables' owners after its own."""
    return _with_those_of_tables(assets, "owners")


def tags_of(assets: Collection[Asset]) -> dict[int, list[str]]:
    return _with_those_of_tables(assets, "tags")


def _with_those_of_tables(assets: Collection[Asset], field: str) -> dict[int, list[str]]:
    words = {asset.pk: list(getattr(asset, field)) for asset in assets}
    links = _table_links(from_asset__among=words, from_asset__type__in=CHECK_TYPES).order_by("to_asset")
    for check_id, theirs in links.values_list("from_asset", f"to_asset__{field}"):
        words[check_id] += [word for word in theirs if word not in words[check_id]]
    return words


def runbooks_of(assets: Collection[Asset]) -> dict[int, str]:
    """A check without one has its table's."""
    runbooks = {asset.pk: asset.runbook for asset in assets}
    links = _table_links(from_asset__among=runbooks, from_asset__type__in=CHECK_TYPES).order_by("to_asset")
    for check_id, runbook in links.values_list("from_asset", "to_asset__runbook"):
        runbooks[check_id] = runbooks[check_id] or runbook
    return runbooks


def in_domain(*domains: str) -> list[int]:
    return with_checks(list(Asset.objects.filter(domain__among=domains).values_list("id", flat=True)))


def tagged(*tags: str) -> list[int]:
    wanted = folded(tags)
    return _listing("tags", lambda tag: tag.casefold() in wanted)


def lists_in(field: str) -> dict[str, list[str]]:
    """The different lists of owners, or of tags, by their stored text. Assets share few of them."""
    texts = Asset.objects.values_list(Cast(field, TextField()), flat=True).order_by().distinct()
    return {text: orjson.loads(text) for text in texts}


def _listing(field: str, is_wanted: Callable[[str], bool]) -> list[int]:
    # SQLite cannot look inside a JSON list through the ORM.
    texts = [text for text, words in lists_in(field).items() if any(map(is_wanted, words))]
    assets = Asset.objects.alias(text=Cast(field, TextField())).filter(text__among=texts)
    return with_checks(list(assets.values_list("id", flat=True)))


def folded(values: Iterable[str]) -> frozenset[str]:
    return frozenset(map(str.casefold, filter(None, values)))


def with_checks(asset_ids: list[int]) -> list[int]:
    links = _table_links(to_asset__among=asset_ids, from_asset__type__in=CHECK_TYPES)
    return [*asset_ids, *links.values_list("from_asset", flat=True)]


def _table_links(**ends: object) -> QuerySet[Any]:
    return Asset.upstream.through.objects.filter(to_asset__type=AssetType.TABLE, **ends)


def _own(assets: QuerySet[Asset], directory: Directory) -> dict[int, Subject]:
    # Assets share few owners, domains and tags, so each distinct value is parsed and folded once.
    word, listed = cache(lambda text: folded([text])), cache(lambda text: folded(orjson.loads(text)))
    people = cache(lambda text: frozenset().union(*map(directory.keys_of, orjson.loads(text))))
    rows = assets.annotate(owners_json=Cast("owners", TextField()), tags_json=Cast("tags", TextField()))
    return {
        row.id: Subject(
            id=row.id,
            type=row.type,
            label=row.name,
            name=folded([row.name]),
            owner=people(row.owners_json),
            domain=word(row.domain),
            tag=listed(row.tags_json),
            environment=word(row.environment),
            source=word(row.source if row.type in TYPES_WITH_SOURCE else ""),
        )
        for row in rows.values_list(
            "id", "type", "name", "domain", "environment", "source", "owners_json", "tags_json", named=True
        )
    }


def _with_tables(check: Subject, tables: Sequence[Subject]) -> Subject:
    return check._replace(
        name=check.name.union(*(table.name for table in tables)),
        owner=check.owner.union(*(table.owner for table in tables)),
        domain=check.domain.union(*(table.domain for table in tables)),
        tag=check.tag.union(*(table.tag for table in tables)),
        tables=tuple(table.id for table in tables),
        table_labels=tuple(table.label for table in tables),
    )
