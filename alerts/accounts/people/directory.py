"""The one place that turns a name into people and teams."""

from collections import defaultdict
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from django.conf import settings
from django.core.exceptions import ValidationError

from alerts.accounts.chat_ids import USER_IDS
from alerts.accounts.models import FormerAddress, User
from alerts.accounts.people.models import Team
from alerts.accounts.people.names import is_address, name_key
from alerts.accounts.roles import Role
from channels.models import Channel


class MissCode(StrEnum):
    UNKNOWN_NAME = "unknown_name"
    NOT_AN_ADDRESS = "not_an_address"
    HAS_LEFT = "has_left"
    OUTSIDE_DOMAINS = "outside_domains"
    EMPTY_TEAM = "empty_team"


class Miss(NamedTuple):
    code: MissCode
    text: str


class Contact(NamedTuple):
    """How a name is reached. With a `miss`, it is not."""

    addresses: tuple[str, ...] = ()  # none if the channel needs none, or a team has only its rotation
    channel: Channel | None = None  # a team's own; without it, the installation's mail
    team: Team | None = None
    miss: Miss | None = None


class Directory:
    """Reads each table at most once, when a question first needs it."""

    def find(self, name: str, *, reported: bool = False) -> Contact:
        """`reported` means that only a tool gave the name.

        Such an address is mailed only in our own domains, since any token could have errors sent to it.
        """
        key, holder = name_key(name), self.holder(name)
        if isinstance(holder, Team):
            return self._of_team(holder)
        if holder or ("@" in key and key in self._former):
            return self.find_user(name)
        if "@" not in key:
            return _missed(MissCode.UNKNOWN_NAME, f'no team or user is called "{name}"')
        if not is_address(key):
            return _missed(MissCode.NOT_AN_ADDRESS, f'"{name}" is not an email address')
        if reported and not self._is_ours(key.rpartition("@")[2]):
            return _missed(
                MissCode.OUTSIDE_DOMAINS,
                f"a report named {name}, and reported addresses are mailed only "
                "in the domains of users and of TOCSIN_RECIPIENT_DOMAINS",
            )
        return Contact((key,))

    def find_user(self, name: str) -> Contact:
        """For a name that was picked from among the users, and so is never a plain address."""
        user = self.holder(name)
        if isinstance(user, User) and user.is_active:
            return Contact((user.email,))
        address = user.email if isinstance(user, User) else name_key(name)
        return _missed(MissCode.HAS_LEFT, f"{address} is no longer an active user")

    def holder(self, name: str) -> User | Team | None:
        return self._holders.get(name_key(name))

    def keys_of(self, name: str) -> set[str]:
        """The `name_key` of every name of whoever has this one."""
        holder = self.holder(name)
        others = {name_key(other) for other in holder.names if self.holder(other) is holder} if holder else ()
        return {name_key(name), *others}

    def teams_of(self, user: User) -> list[Team]:
        return [team for team in self.teams if user.email in self._members[team.pk]]

    def members_of(self, team: Team) -> list[str]:
        """The addresses of its active members."""
        return self._members[team.pk]

    def names_taken(self, besides: User | Team) -> dict[str, User | Team]:
        """By `name_key`, everyone else's names and aliases."""
        return {key: other for key, other in self._names if other != besides}

    def check_names(self, holder: User | Team) -> None:
        """Raises ValidationError, by field, for each name that would not stand for this holder alone."""
        faults = defaultdict(list)
        for position, name in enumerate(holder.names):
            field = "aliases" if position else "email" if isinstance(holder, User) else "name"
            holders = self._all_holders.get(key := name_key(name), ())
            if other := next((one for one in reversed(holders) if one != holder), None):
                faults[field].append(
                    f'"{name}" is already a name of the {other._meta.model_name} {other.names[0]}.'
                )
            elif "@" in key and not is_address(key):
                faults[field].append(f'"{name}" is not an email address.')
        if faults:
            raise ValidationError(faults)

    @cached_property
    def admins(self) -> list[str]:
        return [user.email for user in self.users if user.is_active and user.role == Role.ADMIN]

    @cached_property
    def users(self) -> list[User]:
        return list(User.objects.only("email", "name", "aliases", "role", "is_active", *USER_IDS))

    @cached_property
    def teams(self) -> list[Team]:
        return list(Team.objects.select_related("channel").defer("channel__sealed_settings"))

    def _of_team(self, team: Team) -> Contact:
        channel = team.channel if team.channel and team.channel.active else None
        if channel and not channel.provider.needs_address:
            return Contact((), channel, team)
        if (members := self._members[team.pk]) and (channel or not team.on_call_id):
            return Contact(tuple(members), channel, team)
        if team.on_call_id:
            return Contact(team=team)
        text = f'the team "{team.name}" has no active member, nor a channel that could stand in'
        return Contact(team=team, miss=Miss(MissCode.EMPTY_TEAM, text))

    def _is_ours(self, domain: str) -> bool:
        return domain in self._domains or any(fnmatchcase(domain, own) for own in settings.RECIPIENT_DOMAINS)

    @cached_property
    def _names(self) -> list[tuple[str, User | Team]]:
        """Aliases first, so that a name beats one: single sign-on may give a newcomer a former address."""
        everyone: list[User | Team] = [*self.teams, *self.users]
        aliases = [(name_key(alias), holder) for holder in everyone for alias in holder.aliases]
        return aliases + [(name_key(holder.names[0]), holder) for holder in everyone]

    @cached_property
    def _all_holders(self) -> dict[str, list[User | Team]]:
        holders = defaultdict(list)
        for key, holder in self._names:
            holders[key].append(holder)
        return holders

    @cached_property
    def _holders(self) -> dict[str, User | Team]:
        return dict(self._names)

    @cached_property
    def _members(self) -> defaultdict[int, list[str]]:
        members = defaultdict(list)
        rows = Team.members.through.objects.filter(user__is_active=True).values_list("team", "user__email")
        for team_id, email in sorted(rows):
            members[team_id].append(email)
        return members

    @cached_property
    def _domains(self) -> set[str]:
        return {user.email.rpartition("@")[2] for user in self.users if user.is_active}

    @cached_property
    def _former(self) -> set[str]:
        return set(FormerAddress.objects.values_list("address", flat=True))


def _missed(code: MissCode, text: str) -> Contact:
    return Contact(miss=Miss(code, text))
