from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from django.db.models import QuerySet

from alerts.accounts.chat_ids import TEAM_IDS
from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.routing.people.teams import save_team, store_members
from alerts.routing.people.warnings import uses_of
from config.file.entry import Entry
from config.file.named import NamedSection
from config.file.referents import CHANNELS, ROTATIONS, TEAMS, USERS
from config.file.session import Session, difference
from config.file.together import CheckedRow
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

    def insert(self, new: Sequence[CheckedRow], session: Session) -> None:
        for entry, team, audited in new:
            reached = _reached_by(entry, session)
            team.channel, team.on_call = reached["channel"], reached["on_call"]
            audited |= {field: (None, str(value)) for field, value in reached.items() if value}
        Team.objects.bulk_create(one.row for one in new)
        _store_members(new, session, before=lambda team: [])

    def updated(self, changed: Sequence[CheckedRow], session: Session) -> None:
        _store_members(changed, session, before=_members)

    def apply_entry(self, entry: TeamEntry, row: Team, session: Session) -> None:
        values, users = _reached_by(entry, session) | self.plain_values(entry), _listed_in(entry, session)
        before, after = _members(row) if row.pk else [], [user.email for user in users]
        details = [difference("members", before, after)] if before != after else []
        if row.pk:
            self.save_later(entry, row, values, session, details)
        else:
            self.save(
                entry, row, values, session, details, partial(save_team, members=users, check_names=False)
            )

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


def _reached_by(entry: TeamEntry, session: Session) -> dict[str, Any]:
    channel = entry.channel and session.find(entry, ("channel",), entry.channel, CHANNELS)
    on_call = entry.on_call and session.find(entry, ("on_call",), entry.on_call, ROTATIONS)
    return {"channel": channel, "on_call": on_call}


def _listed_in(entry: TeamEntry, session: Session) -> list[User]:
    found = [session.find(entry, ("members", i), email, USERS) for i, email in enumerate(entry.members)]
    return sorted({user for user in found if user}, key=lambda user: user.email)


def _store_members(
    teams: Sequence[CheckedRow], session: Session, before: Callable[[Team], list[str]]
) -> None:
    members = {}
    for entry, team, audited in teams:
        members[team] = _listed_in(entry, session)
        if (old := before(team)) != (new := [user.email for user in members[team]]):
            audited["members"] = (", ".join(old) or None, ", ".join(new) or None)
    store_members(members)


def _members(team: Team) -> list[str]:
    return sorted(user.email for user in team.members.all())
