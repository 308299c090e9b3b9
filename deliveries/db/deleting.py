"""Deleting sets of rows. Django's own way loads each row that has dependents or is audited."""

from typing import Any

from django.db.models import CASCADE, DO_NOTHING, SET_NULL, QuerySet
from django.db.models.deletion import get_candidate_relations_to_delete


def delete_rows(rows: QuerySet[Any]) -> None:
    """With what depends on them, in one statement for each relation. No signal is sent."""
    relation: Any
    for relation in get_candidate_relations_to_delete(rows.model._meta):
        name, rule = relation.field.name, relation.on_delete
        dependents = relation.related_model._base_manager.filter(**{f"{name}__in": rows.values("pk")})
        if rule is CASCADE:
            delete_rows(dependents)
        elif rule is SET_NULL:
            dependents.update(**{name: None})
        elif rule is not DO_NOTHING:
            raise TypeError(f"{relation} has to be deleted row by row")
    rows._raw_delete(rows.db)
