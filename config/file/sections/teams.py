from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import QuerySet

from alerts.accounts.chat_ids import TEAM_IDS
from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.routing.people.teams import create_teams, save_team
from alerts.routing.people.warnings import uses_of
from config.file.entry import Entry
from config.file.named import NamedSection, NewRow
from config.file.referents import CHANNELS, ROTATIONS, TEAMS, USERS
from config.file.session import Session, difference
from config.file.values import Address, Line, Many, Name, ReportedNames


class TeamEntry(Entry):
    name: Name
    aliases: ReportedNames = []
    """Other names that tools report as an owner. Left out, they stay as they are."""
    slack_id: Line = ""
    """For mentions: a user group's ID, such as S012ABCDEF. Left out, each id stays as it is."""
    discord_id: Line = ""
    """For mentions: a role ID."""
    channel: Name | None = None
    """Where the team hears. Without one, each member gets an email."""
    on_call: Name | None = None
    """A rotation. Whoever is on call in it hears for the team, beside its channel."""
    members: Many[Address] = []
    """The addresses of users."""


class Teams(NamedSection[TeamEntry, Team]):
    """Groups that can own assets and be a rule's destination."""

    key = "teams"
    noun = "team"
    entry = TeamEntry
    model = Team
    referent = TEAMS

    def rows(self) -> QuerySet[Team]:
        return Team.objects.select_related("channel", "on_call").prefetch_related("members")

    def plain_values(self, entry: TeamEntry) -> dict[str, Any]:
        return entry.given("aliases", *TEAM_IDS)

    def insert(self, new: Sequence[NewRow], session: Session) -> None:
        members = []
        for entry, team, audited in new:
            reached, users = _named_by(entry, session)
            team.channel, team.on_call = reached.values()
            members += [(team, user) for user in users]
            named = {**reached, "members": ", ".join(user.email for user in users)}
            audited |= {field: (None, str(value)) for field, value in named.items() if value}
        create_teams([one.row for one in new], members)

    def apply_entry(self, entry: TeamEntry, row: Team, session: Session) -> None:
        reached, self._members = _named_by(entry, session)
        before, after = _members(row) if row.pk else [], [user.email for user in self._members]
        details = [difference("members", before, after)] if before != after else []
        self.save(entry, row, reached | self.plain_values(entry), session, details)

    def store(self, entry: TeamEntry, row: Team) -> None:
        save_team(row, self._members, check_names=False)

    def delete(self, row: Team, session: Session) -> None:
        if uses := uses_of(row, session.named_in_assets):
            session.note(f'Warning: kept the team "{row}", because it is named in {uses}.')
        else:
            super().delete(row, session)

    def export(self) -> Iterator[dict[str, Any]]:
        for team in self.stored().values():
            yield self.written(
                team,
                channel=team.channel and team.channel.name,
                on_call=team.on_call and team.on_call.name,
                members=_members(team),
            )


def _named_by(entry: TeamEntry, session: Session) -> tuple[dict[str, Any], list[User]]:
    channel = entry.channel and session.find(entry, ("channel",), entry.channel, CHANNELS)
    on_call = entry.on_call and session.find(entry, ("on_call",), entry.on_call, ROTATIONS)
    found = [session.find(entry, ("members", i), email, USERS) for i, email in enumerate(entry.members)]
    members = sorted({user for user in found if user}, key=lambda user: user.email)
    return {"channel": channel, "on_call": on_call}, members


def _members(team: Team) -> list[str]:
    return sorted(user.email for user in team.members.all())
