"""From a destination to channels and addresses, whatever its origin."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache, cached_property, partial

from django.utils import timezone

from alerts.accounts.models import User
from alerts.accounts.people.directory import Contact, MissCode
from alerts.facts.catalog.subjects import Subject, subjects_of
from alerts.routing.channel_state import fault_of, lacks_mail_server
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.crowding import CROWDED, Share
from alerts.routing.resolver.hearing import Obstacle, Origin, OriginKind, PassedOver, Reach, Recipient
from alerts.routing.resolver.holders import Found, Holder, Holders
from alerts.routing.rules.spec import Destination
from alerts.routing.rules.vocabulary import INTERNAL, OF_ASSETS
from channels.models import Channel

_OBSTACLES = {
    MissCode.HAS_LEFT: Obstacle.USER_LEFT,
    MissCode.EMPTY_TEAM: Obstacle.EMPTY_TEAM,
    MissCode.OUTSIDE_DOMAINS: Obstacle.OUTSIDE_DOMAINS,
}
_UNSAVED_RULE = Origin(OriginKind.RULE)


def together(reaches: Iterable[Reach]) -> Reach:
    """Each place once, for the first reason that it was named, and once more for each rotation."""
    recipients: dict[tuple[int, str, int], Recipient] = {}
    passed_over: list[PassedOver] = []
    for reach in reaches:
        passed_over += reach.passed_over
        for one in reach.recipients:
            kept = recipients.setdefault(key := (one.channel.pk, one.address, one.rotation_id), one)
            if kept.below and kept is not one:
                recipients[key] = kept._replace(below=one.below and kept.below | one.below)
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
        self._find, self._holder = cache(self._directory.find), cache(self._directory.holder)
        self._holders = cache(self._read_holders)
        self.holders_of = cache(self._holders_of)

    @property
    def now(self) -> datetime:
        return self._now

    @cached_property
    def subjects(self) -> dict[int, Subject]:
        return subjects_of(self._asset_ids, self._directory)

    def at(self, origin: Origin, channel: Channel, address: str, why: str = "") -> Recipient:
        return Recipient(origin, channel, address, why, self.doubt_about(channel))

    def reach(
        self,
        destination: Destination,
        origin: Origin = _UNSAVED_RULE,
        asset_id: int = 0,
        on_call_at: datetime | None = None,
        share: Share | None = None,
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
        is_cut = False
        if internal in OF_ASSETS:
            found, is_cut = self.holders_of(internal, destination.depth, asset_id, share)
            nobody = f"{self.subjects[asset_id].label} has none"
            nobody += ", nor has anything downstream" * bool(destination.depth)
        else:
            admins = self._directory.admins if internal == "admins" else ()
            found = [
                *(Holder(name, Contact((name,)), "an admin") for name in admins),
                *(Holder(name, self._find(name), "") for name in destination.teams),
                *(Holder(name, self._directory.find_user(name), "") for name in destination.users),
            ]
            nobody = "there is no active one"
        if not (found or is_cut):
            sentence = f"{INTERNAL[internal].label}: {nobody}"
            return Reach([], [PassedOver(origin, Obstacle.NOBODY_IN_ROLE, sentence)])
        reaches = self._of_holders(origin, internal, found, on_call_at)
        return together([*reaches, Reach([], [PassedOver(origin, Obstacle.CROWDED, CROWDED)] * is_cut)])

    def below(self, destination: Destination, bits: Mapping[int, int]) -> Iterator[tuple[Recipient, int]]:
        """Given some assets' bits: those whom a storm can leave out, each with the bits that are upstream."""
        role, own = destination.internal or "", defaultdict[int, int](int)
        for subject in filter(None, map(self.subjects.get, bits)):
            for pk in (subject.id, *subject.tables):
                own[pk] |= bits[subject.id]
        for holder, above in self._holders(role, destination.depth).with_bits_above(own):
            for one in together(self._of_holders(_UNSAVED_RULE, role, [holder], None)).recipients:
                yield one, above

    def _of_holders(
        self, origin: Origin, role: str, found: Sequence[Holder], on_call_at: datetime | None
    ) -> list[Reach]:
        reaches = [_marked(one, self._of_holder(origin, role, one)) for one in found]
        for one in found if role != "channels" else ():
            if (team := one.contact.team) and team.on_call_id:
                why = ", ".join(filter(None, [f'for the team "{team.name}"', one.why]))
                reaches.append(_marked(one, self._of_rotation(origin, team.on_call_id, on_call_at, why=why)))
        return reaches

    def _of_holder(self, origin: Origin, role: str, one: Holder) -> Reach:
        if role == "channels":
            return self._of_named_channel(origin, INTERNAL[role].label, one.name, one.why)
        return self._of_contact(origin, INTERNAL[role].label, one.name, one.contact, one.why)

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
        user = self._holder(one.address)
        return one._replace(user_id=user.pk) if isinstance(user, User) else one

    def _holders_of(self, role: str, depth: float, asset_id: int, share: Share | None) -> Found:
        subject, holders = self.subjects[asset_id], self._holders(role, depth)
        found = holders.of((subject.id, *subject.tables), share)
        # A check that names channels means them instead of its table's.
        if role == "channels" and (own := holders.on(subject.id)):
            replaced = {name for pk in subject.tables for name in holders.on(pk)}.difference(own)
            return found._replace(holders=[one for one in found.holders if one.name not in replaced])
        return found

    def _read_holders(self, role: str, depth: float) -> Holders:
        starts = {pk for subject in self.subjects.values() for pk in (subject.id, *subject.tables)}
        return Holders(role, depth, starts, self._find, partial(self._recipients_of, role))

    def _recipients_of(self, role: str, one: Holder) -> Sequence[Recipient]:
        return self._of_holder(_UNSAVED_RULE, role, one).recipients


def _marked(holder: Holder, reach: Reach) -> Reach:
    if not holder.may_be_left_out:
        return reach
    below = frozenset({holder.name})
    return Reach([one._replace(below=below) for one in reach.recipients], reach.passed_over)
