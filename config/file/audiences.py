"""The channels, teams and users that rules and escalation policies name."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from channels.models import Channel
from config.file.entry import Entry
from config.file.problems import Path
from config.file.session import Session

# Each key of a destination or a step that holds names, and the section that lists them.
_SECTIONS = {"channel": "channels", "channels": "channels", "teams": "teams", "users": "users"}


class Audiences:
    def __init__(self) -> None:
        self._known: dict[str, Mapping[str, Any]] = {
            "channels": Channel.objects.in_bulk(field_name="name"),
            "teams": {team.name: team for team in Team.objects.all()},
            "users": User.objects.in_bulk(field_name="email"),
        }
        self._teams = {name.casefold(): name for name in self._known["teams"]}

    def finds(
        self, entry: Entry, path: Path, part: Mapping[str, Any], deleted: Collection[str], session: Session
    ) -> bool:
        """Refuse each name in a destination or a step that is neither known nor said to be deleted."""
        found = [
            session.find(entry, (*path, key), name, self._known[section], section=section, noun=section[:-1])
            for key, section, name in self._names(part)
            if name not in deleted
        ]
        return all(found)

    def deleted(self, parts: Iterable[Mapping[str, Any]]) -> list[str]:
        named = (found for part in parts for found in self._names(part))
        return sorted({name for _, section, name in named if name not in self._known[section]})

    def _names(self, part: Mapping[str, Any]) -> Iterable[tuple[str, str, str]]:
        for key, section in _SECTIONS.items():
            given = part.get(key) or []
            for name in [given] if isinstance(given, str) else given:
                yield key, section, self._teams.get(name.casefold(), name) if key == "teams" else name
