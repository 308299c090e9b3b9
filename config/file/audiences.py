"""The channels, rotations, teams and users that rules and escalation policies name."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from config.file.entry import Entry
from config.file.problems import Path
from config.file.referents import CHANNELS, ROTATIONS, TEAMS, USERS, Referent, StoredNames
from config.file.session import Session

# Each key of a destination or a step that holds names.
_KINDS: dict[str, Referent] = {
    "channel": CHANNELS,
    "channels": CHANNELS,
    "teams": TEAMS,
    "users": USERS,
    "on_call": ROTATIONS,
    "next_on_call": ROTATIONS,
}


def finds_audience(
    entry: Entry, path: Path, parts: Iterable[Mapping[str, Any]], deleted: Collection[str], session: Session
) -> bool:
    """Refuse each name in destinations or steps that is neither known nor said to be deleted."""
    found = [
        session.find(entry, (*path, position, key), name, _KINDS[key])
        for position, part in enumerate(parts)
        for key, name in _names(part, session.stored)
        if name not in deleted
    ]
    return all(found)


def deleted_audience(parts: Iterable[Mapping[str, Any]], stored: StoredNames) -> list[str]:
    named = (found for part in parts for found in _names(part, stored))
    return sorted({name for key, name in named if name not in stored[_KINDS[key]]})


def _names(part: Mapping[str, Any], stored: StoredNames) -> Iterator[tuple[str, str]]:
    teams = {name.casefold(): name for name in stored[TEAMS]} if part.get("teams") else {}
    for key in _KINDS:
        given = part.get(key) or []
        for name in [given] if isinstance(given, str) else given:
            yield key, teams.get(name.casefold(), name) if key == "teams" else name
