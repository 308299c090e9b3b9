"""From a destination to channels and addresses, whatever its origin."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from functools import cache, cached_property
from typing import Any

from django.utils import timezone

from alerts.accounts.models import User
from alerts.accounts.people.directory import Contact, MissCode
from alerts.facts.catalog.addresses import only_reported
from alerts.facts.catalog.lineage import Links, links_below, names_below
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.subjects import Subject, subjects_of
from alerts.routing.channel_state import fault_of, lacks_mail_server
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Obstacle, Origin, OriginKind, PassedOver, Reach, Recipient
from alerts.routing.rules.spec import Destination
from alerts.routing.rules.vocabulary import INTERNAL, OF_ASSETS
from channels.models import Channel

_OBSTACLES = {
    MissCode.HAS_LEFT: Obstacle.USER_LEFT,
    MissCode.EMPTY_TEAM: Obstacle.EMPTY_TEAM,
    MissCode.OUTSIDE_DOMAINS: Obstacle.OUTSIDE_DOMAINS,
}
_UNSAVED_RULE = Origin(OriginKind.RULE)
_Holder = tuple[str, Contact, str]  # a name, how it is reached, and why it is named


def together(reaches: Iterable[Reach]) -> Reach:
    """Each place once, for the first reason that it was named, and once more for each rotation."""
    recipients: dict[tuple[int, str, int], Recipient] = {}
    passed_over: list[PassedOver] = []
    for reach in reaches:
        passed_over += reach.passed_over
        for one in reach.recipients:
            recipients.setdefault((one.channel.pk, one.address, one.rotation_id), one)
    return Reach(list(recipients.values()), list(dict.fromkeys(passed_over)))


class Audience:
    """Reads the assets once, and only if a destination needs them."""

    def __init__(
        self,
        configuration: Configuration | None = None,
        now: datetime | None = None,
        asset_ids: Collection[int] = (),
        near_misses: bool = False,
    ) -> None:
        self.configuration = configuration or Configuration()
        self._now, self._asset_ids, self._near_misses = now or timezone.now(), asset_ids, near_misses
        self._directory = self.configuration.directory
        self.doubt_about = cache(self._doubt_about)
        self._find = cache(self._directory.find)
        self._assets = cache(self._read_assets)
        self._outsiders = cache(self._find_outsiders)
        self._names_below = cache(self._find_names_below)

    @cached_property
    def subjects(self) -> dict[int, Subject]:
        return subjects_of(self._asset_ids)

    def at(self, origin: Origin, channel: Channel, address: str, why: str = "") -> Recipient:
        return Recipient(origin, channel, address, why, self.doubt_about(channel))

    def reach(
        self,
        destination: Destination,
        origin: Origin = _UNSAVED_RULE,
        asset_id: int = 0,
        on_call_at: datetime | None = None,
    ) -> Reach:
        """The asset, one of those given at the start, is needed for owners and the other roles."""
        if name := destination.rotation:
            if rotation := self.configuration.rota.called(name):
                return self._of_rotation(origin, rotation.pk, on_call_at, is_next=not destination.on_call)
            sentence = f'The rotation "{name}" no longer exists'
            return Reach([], [PassedOver(origin, Obstacle.UNKNOWN_ROTATION, sentence, name)])
        if name := destination.channel:
            return self._through_channel(origin, name, destination.recipients)
        if not (internal := destination.internal):
            return Reach([self.at(origin, self.configuration.mail, to) for to in destination.emails])
        if internal in OF_ASSETS:
            subject = self.subjects[asset_id]
            found = list(self._holders(internal, subject, destination.depth))
            nobody = f"{subject.label} has none" + ", nor has anything downstream" * bool(destination.depth)
        else:
            admins = self._directory.admins if internal == "admins" else ()
            found = [
                *((name, Contact((name,)), "an admin") for name in admins),
                *((name, self._find(name), "") for name in destination.teams),
                *((name, self._directory.find_user(name), "") for name in destination.users),
            ]
            nobody = "there is no active one"
        label = INTERNAL[internal].label
        if not found:
            return Reach([], [PassedOver(origin, Obstacle.NOBODY_IN_ROLE, f"{label}: {nobody}")])
        if internal == "channels":
            named = self._overriding(subject, found)
            return together(self._of_named_channel(origin, label, name, why) for name, _, why in named)
        reaches = [self._of_contact(origin, label, *one) for one in found]
        for _, contact, why in found:
            if (team := contact.team) and team.on_call_id:
                why = ", ".join(filter(None, [f'for the team "{team.name}"', why]))
                reaches.append(self._of_rotation(origin, team.on_call_id, on_call_at, why=why))
        return together(reaches)

    def _of_rotation(
        self, origin: Origin, rotation_id: int, at: datetime | None, *, is_next: bool = False, why: str = ""
    ) -> Reach:
        people, role, _ = self.configuration.rota.answerers(rotation_id, at or self._now, is_next)
        if not people:
            return Reach([], [PassedOver(origin, Obstacle.NOBODY_IN_ROLE, f"Nobody is {role}")])
        mail, why = self.configuration.mail, ", ".join(filter(None, [role, why]))
        recipients = (self.as_person(self.at(origin, mail, address, why)) for address in people)
        off_duty = (
            self.configuration.rota.people_of(rotation_id).difference(people) if self._near_misses else ()
        )
        sentence = f"It went to {' and '.join(people)}, {role}"
        return Reach(
            [one._replace(rotation_id=rotation_id) for one in recipients],
            [PassedOver(origin, Obstacle.OFF_DUTY, sentence, address=to) for to in sorted(off_duty)],
        )

    def _doubt_about(self, channel: Channel) -> Obstacle | None:
        if not channel.active:
            return Obstacle.CHANNEL_INACTIVE
        if not fault_of(channel, self._now):
            return None
        return Obstacle.NO_MAIL_SERVER if lacks_mail_server(channel) else Obstacle.CHANNEL_FAILING

    def _through_channel(self, origin: Origin, name: str, addresses: list[str]) -> Reach:
        channel = self.configuration.channels_by_name.get(name)
        if channel is None:
            code, sentence = Obstacle.CHANNEL_DELETED, f'The channel "{name}" no longer exists'
        elif channel.provider.needs_address and not addresses:
            code, sentence = Obstacle.NO_ADDRESS, f'The Email channel "{name}" has no recipients'
        else:
            addresses = addresses if channel.provider.needs_address else [""]
            return Reach([self.at(origin, channel, address) for address in addresses])
        return Reach([], [PassedOver(origin, code, sentence, name)])

    def _overriding(self, subject: Subject, found: list[_Holder]) -> list[_Holder]:
        """A check that names channels means them instead of its table's."""
        assets = self._assets(False)
        if not (own := assets[subject.id].channels):
            return found
        replaced = {name for pk in subject.tables for name in assets[pk].channels}.difference(own)
        return [one for one in found if one[0] not in replaced]

    def _of_named_channel(self, origin: Origin, label: str, name: str, why: str) -> Reach:
        channel = self.configuration.channel_called(name)
        if channel is None:
            code, text = Obstacle.UNKNOWN_CHANNEL, f'no channel is called "{name}"'
        elif channel.provider.needs_address:
            code, text = Obstacle.NO_ADDRESS, f'"{name}" is an Email channel, which needs recipients'
        else:
            return Reach([self.at(origin, channel, "", why)])
        return Reach([], [PassedOver(origin, code, f"{label}: {text}", name)])

    def _of_contact(self, origin: Origin, label: str, name: str, contact: Contact, why: str) -> Reach:
        if miss := contact.miss:
            code = _OBSTACLES.get(miss.code, Obstacle.UNKNOWN_NAME)
            return Reach([], [PassedOver(origin, code, f"{label}: {miss.text}", name)])
        if not (contact.addresses or contact.channel):
            return Reach()
        own = contact.channel and self.configuration.channels.get(contact.channel.pk)
        channel, members = own or self.configuration.mail, []
        if team := contact.team:
            why = ", ".join(filter(None, ["in " * bool(contact.addresses) + f'the team "{team.name}"', why]))
            if self._near_misses and not contact.addresses:
                sentence = f'The team "{team.name}" hears through the channel "{channel}", and not by mail'
                code = Obstacle.TEAM_HEARS_BY_CHANNEL
                members = [
                    PassedOver(origin, code, sentence, team.name, None, u.email) for u in team.members.all()
                ]
        recipients = [self.at(origin, channel, address, why) for address in contact.addresses or [""]]
        return Reach(recipients if own else list(map(self.as_person, recipients)), members)

    def as_person(self, one: Recipient) -> Recipient:
        user = self._directory.holder(one.address)
        return one._replace(user_id=user.pk) if isinstance(user, User) else one

    def _holders(self, role: str, subject: Subject, depth: float) -> Iterator[_Holder]:
        """Nearest first. An outsider is told if a person named them on any of the assets."""
        assets, seen = self._assets(bool(depth)), set()
        for reported in (False, True) if self._outsiders(role, bool(depth)) else (False,):
            below = self._names_below(role, depth, reported)
            found = (pair for start in (subject.id, *subject.tables) for pair in below[start].items())
            for name, (steps, pk) in sorted(found, key=lambda pair: pair[1]):
                if name not in seen:
                    seen.add(name)
                    where = f", {steps} step{'s' * (steps > 1)} downstream" if steps else ""
                    why = f"among the {role} of {assets[pk].name}{where}"
                    yield name, self._find(name, reported=reported), why

    def _find_names_below(
        self, role: str, depth: float, reported: bool
    ) -> dict[int, dict[str, tuple[int, int]]]:
        outsiders = self._outsiders(role, bool(depth))
        names_of = {
            pk: [name for name in getattr(asset, role) if (name in outsiders.get(pk, ())) == reported]
            for pk, asset in self._assets(bool(depth)).items()
        }
        return names_below(self._links if depth else {}, self._starts, names_of, depth)

    def _find_outsiders(self, role: str, with_downstream: bool) -> dict[int, set[str]]:
        """By asset, the addresses outside the installation's domains that only a report named."""
        names_of = {pk: getattr(asset, role) for pk, asset in self._assets(with_downstream).items()}
        outside = {
            name
            for name in set().union(*names_of.values())
            if (miss := self._find(name, reported=True).miss) and miss.code == MissCode.OUTSIDE_DOMAINS
        }
        concerned = [pk for pk, names in names_of.items() if not outside.isdisjoint(names)]
        reported = only_reported(concerned, role) if concerned else {}
        return {pk: names & outside for pk, names in reported.items()}

    @cached_property
    def _starts(self) -> set[int]:
        return {pk for subject in self.subjects.values() for pk in (subject.id, *subject.tables)}

    @cached_property
    def _links(self) -> Links:
        return links_below(self._starts)

    def _read_assets(self, with_downstream: bool) -> dict[int, Any]:
        ids = self._starts.union(*self._links.values()) if with_downstream else self._starts
        rows = Asset.objects.filter(id__among=ids).values_list("id", "name", *OF_ASSETS, named=True)
        return {row.id: row for row in rows}
