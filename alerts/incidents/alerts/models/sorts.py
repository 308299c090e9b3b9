"""Finding alerts or incidents of a rare severity or kind, among any number of the usual ones."""

from collections.abc import Collection

from django.db import models
from django.db.models import Q

from deliveries.db.rare_values import among, rare_index

USUAL = {"severity": "critical", "kind": "run_failed"}


class State(models.TextChoices):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"


def rare_sort_indexes(noun: str) -> list[models.Index]:
    return [rare_index(f"{noun}_rare_{name}", [name, "state", "id"], usual) for name, usual in USUAL.items()]


def of_sort(severity: str | None, kind: str | None) -> Q:
    """Either may be empty, for any."""
    return of_sorts([severity] if severity else [], [kind] if kind else [])


def of_sorts(severities: Collection[str], kinds: Collection[str]) -> Q:
    wanted = {"severity": severities, "kind": kinds}
    found = Q(*(among(name, values, USUAL[name]) for name, values in wanted.items()))
    is_usual = all(set(values) <= {USUAL[name]} for name, values in wanted.items())
    # With every state named, the rare values' indexes give the newest first without a sort.
    return found if is_usual else found & Q(state__in=State.values)
