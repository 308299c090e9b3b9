"""The assets that pass a rule's sources and filters today."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection
from django.db.models import BooleanField, Func, Q
from django.db.models.functions import Collate, Lower

from alerts.facts.catalog.models import CHECK_TYPES, Asset
from alerts.facts.catalog.subjects import Subject, subjects_in
from alerts.routing.rules.matching import Matcher
from alerts.routing.rules.rule_set import Index

_MOST_PIECES = 20  # the database tries each on every name


def covered_by(matcher: Matcher) -> list[Subject]:
    return list(filter(matcher.covers, _candidates([matcher])))


def covered_by_any(matchers: list[Matcher]) -> set[int]:
    index = Index(matchers)
    return {
        subject.id
        for subject in _candidates(matchers)
        if any(matcher.covers(subject) for matcher in index.candidates(subject))
    }


def _candidates(matchers: Sequence[Matcher]) -> Iterable[Subject]:
    """The database leaves out those that no name filter can let through, if every rule has such a filter."""
    assets = Asset.objects.filter(type__in={source for m in matchers for source in m.parts.sources})
    conditions = [
        next((c for c in matcher.conditions if c.by == "name" and c.include and all(c.pieces)), None)
        for matcher in matchers
    ]
    pieces = {piece for c in conditions if c for piece in c.pieces}
    names = {name for c in conditions if c for name in c.exact.difference(c.patterns)}
    if all(conditions) and len(pieces) <= _MOST_PIECES:
        ascii_only = "C" if connection.vendor == "postgresql" else "BINARY"
        assets = assets.alias(lowered=Lower(Collate("name", ascii_only))).filter(
            Q(*(("lowered__contains", piece) for piece in pieces), _connector=Q.OR)
            | (Q(lowered__among=names) if names else Q())
            | Q(_BeyondAscii("name"))  # neither database folds case as Python does
            | Q(type__in=CHECK_TYPES)  # which also pass by their tables' names
        )
    return subjects_in(assets).values()


class _BeyondAscii(Func):
    template = "octet_length(%(expressions)s) > length(%(expressions)s)"
    output_field = BooleanField()

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        template = "length(CAST(%(expressions)s AS BLOB)) > length(%(expressions)s)"
        return self.as_sql(compiler, connection, template=template)
