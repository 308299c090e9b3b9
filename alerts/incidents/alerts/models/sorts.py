"""Finding alerts or incidents of a rare severity or kind, among any number of the usual ones."""

from collections.abc import Collection
from typing import Self, TypeVar

from django.db import models

from deliveries.db.rare_values import among, rare_index

USUAL = {"severity": "critical", "kind": "run_failed"}
Row = TypeVar("Row", bound=models.Model)


class State(models.TextChoices):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"


def rare_sort_indexes(noun: str) -> list[models.Index]:
    return [rare_index(f"{noun}_rare_{name}", [name, "state", "id"], usual) for name, usual in USUAL.items()]


class OfSortsQuerySet(models.QuerySet[Row]):
    def of_sort(self, severity: str | None, kind: str | None) -> Self:
        """Either may be empty, for any."""
        return self.of_sorts([severity] if severity else [], [kind] if kind else [])

    def of_sorts(self, severities: Collection[str], kinds: Collection[str]) -> Self:
        wanted = {"severity": severities, "kind": kinds}
        found = self.filter(*(among(name, values, USUAL[name]) for name, values in wanted.items()))
        is_usual = all(set(values) <= {USUAL[name]} for name, values in wanted.items())
        # With every state named, the rare values' indexes give the newest first without a sort.
        return found if is_usual else found.filter(state__in=State.values)
