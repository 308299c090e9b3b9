"""Changes of an asset's description, owners and tags, whoever makes them."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from django.dispatch import Signal

from alerts.facts.catalog.models import Asset

WATCHED = ("description", "owners", "tags")
IN_TOCSIN = "tocsin"  # the source of what is changed on a page or by the configuration file

details_changed = Signal()  # with `changes`, in the transaction that makes them


class Author(NamedTuple):
    name: str
    source: str = IN_TOCSIN
    is_bot: bool = False


class Change(NamedTuple):
    asset_id: int
    asset_type: str
    author: Author
    fields: dict[str, dict[str, Any]]  # see `changed_fields`


def changed_fields(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """A first description is no change, and nor is another order of a list."""
    fields: dict[str, dict[str, Any]] = {}
    old, new = before["description"], after["description"]
    if old and old.split() != new.split():  # a browser sends its own line ends back
        fields["description"] = {"old": old, "new": new}
    for name in ("owners", "tags"):
        old, new = set(before[name]), set(after[name])
        if old != new:
            fields[name] = {"added": sorted(new - old), "removed": sorted(old - new)}
    return fields


def announce(changes: Iterable[Change]) -> None:
    if real := [change for change in changes if change.fields]:
        details_changed.send(Asset, changes=real)
