from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import QuerySet

from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from channels.models import Channel
from config.file.entry import Entry
from config.file.section import ModelSection
from config.file.session import Session, difference
from config.file.values import Address, Many, Name
from config.file.variables import VariableNames


class TeamEntry(Entry):
    name: Name
    channel: Name | None = None
    """Where the team hears. Without one, each member gets an email."""
    members: Many[Address] = []
    """The addresses of users."""


class Teams(ModelSection[TeamEntry, Team]):
    """Groups that can own assets and be a rule's destination."""

    key = "teams"
    noun = "team"
    entry = TeamEntry
    model = Team

    def rows(self) -> QuerySet[Team]:
        return Team.objects.select_related("channel").prefetch_related("members")

    def apply(self, entries: Sequence[TeamEntry], session: Session) -> None:
        self._channels = Channel.objects.in_bulk(field_name="name")
        self._users = User.objects.in_bulk(field_name="email")
        super().apply(entries, session)

    def apply_entry(self, entry: TeamEntry, row: Team, session: Session) -> None:
        channel = entry.channel and session.find(
            entry, ("channel",), entry.channel, self._channels, section="channels", noun="channel"
        )
        found = [
            session.find(entry, ("members", position), email, self._users, section="users", noun="user")
            for position, email in enumerate(entry.members)
        ]
        before, after = _members(row) if row.pk else [], sorted({user.email for user in found if user})
        if self.save(entry, row, {"channel": channel}, session) and before != after:
            row.members.set(filter(None, found))
            session.changed(self.noun, row.name, [difference("members", before, after)])

    def export(self, variables: VariableNames) -> Iterator[dict[str, Any]]:
        for name, team in self.stored().items():
            yield self.entry.written(
                name=name, channel=team.channel and team.channel.name, members=_members(team)
            )


def _members(team: Team) -> list[str]:
    return sorted(user.email for user in team.members.all())
