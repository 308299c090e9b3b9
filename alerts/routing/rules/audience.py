"""From a rule's destinations to channels and addresses."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.accounts.roles import Role
from alerts.facts.catalog.addresses import address_in, only_reported, outsiders
from alerts.facts.catalog.lineage import Links, links_below, names_below
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.subjects import Subject
from alerts.routing.rules import wording
from alerts.routing.rules.spec import Destination, is_address
from alerts.routing.rules.vocabulary import INTERNAL, ROLES
from channels.models import Channel


class Recipient(NamedTuple):
    channel: Channel
    address: str
    why: str  # empty for a destination that the rule names itself


class Reach(NamedTuple):
    recipients: list[Recipient]
    gap: str  # why there are none, or why a reported address is not among them


class Audience:
    """Reads each table once, and only if a destination needs it."""

    def __init__(self, subjects: Collection[Subject] = ()) -> None:
        self._starts = {pk for subject in subjects for pk in (subject.id, *subject.tables)}
        self._assets = cache(self._read_assets)
        self._names_below = cache(self._find_names_below)
        self._withheld = cache(self._find_withheld)
        self._named = cache(self._person_or_team)
        self._of_any_asset: dict[tuple[str, ...], Reach] = {}

    def reach(self, destination: Destination, subject: Subject | None = None) -> Reach:
        """`subject`, one of those given at the start, is needed for owners and the other roles."""
        if destination.channel:
            return self._through_channel(destination.channel, destination.recipients)
        if destination.emails:
            return Reach([Recipient(self._mail, address, "") for address in destination.emails], "")
        assert destination.internal
        if destination.internal in ROLES:
            return self._internal(destination, subject)
        key = (destination.internal, *destination.teams, *destination.users)
        if key not in self._of_any_asset:
            self._of_any_asset[key] = self._internal(destination, None)
        return self._of_any_asset[key]

    def _internal(self, destination: Destination, subject: Subject | None) -> Reach:
        assert destination.internal
        names: dict[str, str] = {}
        withheld: list[str] = []
        if destination.internal in ROLES:
            assert subject
            for name, why in self._holders(destination.internal, subject, destination.depth):
                names.setdefault(name, why)
            holders = self._holders(destination.internal, subject, destination.depth, withheld=True)
            withheld = list(dict.fromkeys(name for name, _ in holders if name not in names))
            nobody = f"{subject.label} has none" + ", nor has anything downstream" * bool(destination.depth)
        elif destination.internal == "admins":
            names, nobody = dict.fromkeys(self._admins, "an admin"), "there is no active one"
        elif destination.teams:
            names, nobody = dict.fromkeys(destination.teams, ""), ""
        else:
            names = {email: "" for email in destination.users if email in self._active}
            nobody = wording.listed(
                (f"{email} is no longer an active user" for email in destination.users), "and"
            )
        found = [(self._named(name), why) for name, why in names.items()]
        recipients = [
            one._replace(why=", ".join(filter(None, [one.why, why])))
            for reach, why in found
            for one in reach.recipients
        ]
        gaps = [] if recipients else [reach.gap for reach, _ in found]
        if withheld:
            gaps.append(
                f"a report named {wording.listed(withheld, 'and')}, and reported addresses are mailed only "
                "in the domains of users and of TOCSIN_RECIPIENT_DOMAINS"
            )
        gap = wording.listed(gaps, "and") or ("" if recipients else nobody)
        return Reach(recipients, gap and f"{INTERNAL[destination.internal].label}: {gap}")

    def _through_channel(self, name: str, addresses: list[str]) -> Reach:
        channel = self.channels.get(name)
        if channel is None:
            return Reach([], f'The channel "{name}" no longer exists')
        if not channel.provider.needs_address:
            return Reach([Recipient(channel, "", "")], "")
        gap = "" if addresses else f'The Email channel "{name}" has no recipients'
        return Reach([Recipient(channel, address, "") for address in addresses], gap)

    def _holders(
        self, role: str, subject: Subject, depth: float, withheld: bool = False
    ) -> Iterator[tuple[str, str]]:
        """Nearest first: those that may be told, or else those that may not."""
        if withheld and not self._withheld(role, bool(depth)):
            return
        assets, below = self._assets(bool(depth)), self._names_below(role, depth, withheld)
        found = (pair for start in (subject.id, *subject.tables) for pair in below[start].items())
        for name, (steps, pk) in sorted(found, key=lambda pair: pair[1][0]):
            where = f", {steps} step{'s' * (steps > 1)} downstream" if steps else ""
            yield name, f"among the {role} of {assets[pk].name}{where}"

    def _find_names_below(
        self, role: str, depth: float, withheld: bool
    ) -> dict[int, dict[str, tuple[int, int]]]:
        barred = self._withheld(role, bool(depth))
        names_of = {
            pk: [name for name in getattr(asset, role) if (name in barred.get(pk, ())) == withheld]
            for pk, asset in self._assets(bool(depth)).items()
        }
        return names_below(self._links if depth else {}, self._starts, names_of, depth)

    def _find_withheld(self, role: str, with_downstream: bool) -> dict[int, set[str]]:
        """By asset, the addresses outside the installation's domains that only a report named."""
        names_of = {pk: getattr(asset, role) for pk, asset in self._assets(with_downstream).items()}
        outside = outsiders((name for names in names_of.values() for name in names), self._active)
        outside = {
            name for name in outside if is_address(address_in(name)) and address_in(name) not in self._left
        }
        concerned = [pk for pk, names in names_of.items() if not outside.isdisjoint(names)]
        reported = only_reported(concerned, role) if concerned else {}
        return {pk: names & outside for pk, names in reported.items()}

    def _person_or_team(self, name: str) -> Reach:
        if "@" in name:
            address = address_in(name)
            if not is_address(address):
                return Reach([], f'"{name}" is not an email address')
            if address in self._left:
                return Reach([], f"{address} is no longer an active user")
            return Reach([Recipient(self._mail, address, "")], "")
        team = self.teams.get(name.casefold())
        if team is None:
            return Reach([], f'no team is called "{name}"')
        why = f'the team "{team.name}"'
        channel = team.channel if team.channel and team.channel.active else None
        if channel and not channel.provider.needs_address:
            return Reach([Recipient(channel, "", why)], "")
        members = [Recipient(channel or self._mail, email, f"in {why}") for email in self._members[team.pk]]
        return Reach(
            members, "" if members else f"{why} has no active member, nor a channel that could stand in"
        )

    @cached_property
    def channels(self) -> dict[str, Channel]:
        return {channel.name: channel for channel in Channel.objects.defer("sealed_settings")}

    @cached_property
    def teams(self) -> dict[str, Team]:
        return {team.name.casefold(): team for team in Team.objects.select_related("channel")}

    @cached_property
    def _members(self) -> defaultdict[int, list[str]]:
        members = defaultdict(list)
        rows = Team.members.through.objects.filter(user__is_active=True).values_list("team", "user__email")
        for team_id, email in sorted(rows):
            members[team_id].append(email)
        return members

    @cached_property
    def _users(self) -> list[tuple[str, str, bool]]:
        return list(User.objects.values_list("email", "role", "is_active"))

    @cached_property
    def _admins(self) -> list[str]:
        return [email for email, role, active in self._users if active and role == Role.ADMIN]

    @cached_property
    def _active(self) -> set[str]:
        return {email for email, _, active in self._users if active}

    @cached_property
    def _left(self) -> set[str]:
        return {email for email, _, active in self._users if not active}

    @cached_property
    def _mail(self) -> Channel:
        return Channel.installation_mail()

    @cached_property
    def _links(self) -> Links:
        return links_below(self._starts)

    def _read_assets(self, with_downstream: bool) -> dict[int, Any]:
        ids = self._starts.union(*self._links.values()) if with_downstream else self._starts
        rows = Asset.objects.filter(id__among=ids).values_list("id", "name", *ROLES, named=True)
        return {row.id: row for row in rows}
