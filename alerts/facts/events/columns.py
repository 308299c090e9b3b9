"""How two snapshots of a schema differ."""

from collections.abc import Sequence
from typing import Any

from channels.text import cut

Column = dict[str, Any]
Changes = dict[str, list[Column]]


def column_changes(old: Sequence[Column], new: Sequence[Column]) -> Changes | None:
    """Columns `added`, `deleted` and `updated`. Order, and what a snapshot leaves unsaid, do not count."""
    before, after = ({column["name"]: column for column in columns} for columns in (old, new))
    changes = {
        "added": [column for name, column in after.items() if name not in before],
        "deleted": [column for name, column in before.items() if name not in after],
        "updated": [
            {"name": name, "old": before[name], "new": column}
            for name, column in after.items()
            if name in before and _differs(before[name], column)
        ],
    }
    return changes if any(changes.values()) else None


def completed(old: Sequence[Column], new: Sequence[Column]) -> list[Column]:
    """The new columns, with what they leave unsaid taken from the old."""
    before = {column["name"]: column for column in old}
    return [before.get(column["name"], {}) | {k: v for k, v in column.items() if v != ""} for column in new]


def summary_of(changes: Changes) -> str:
    parts = {
        "Deleted": [_named(column) for column in changes["deleted"]],
        "Updated": [f"{c['name']} ({_shape(c['old'])} to {_shape(c['new'])})" for c in changes["updated"]],
        "Added": [_named(column) for column in changes["added"]],
    }
    return " ".join(f"{verb}: {cut(', '.join(names), 500)}." for verb, names in parts.items() if names)


def _differs(old: Column, new: Column) -> bool:
    types = ["".join(column.get("type", "").lower().split()) for column in (old, new)]
    retyped = all(types) and types[0] != types[1]
    return retyped or {old.get("nullable"), new.get("nullable")} == {True, False}


def _shape(column: Column) -> str:
    return f"{column.get('type') or 'any'}{' not null' if column.get('nullable') is False else ''}"


def _named(column: Column) -> str:
    return f"{column['name']} ({column['type']})" if column.get("type") else str(column["name"])
