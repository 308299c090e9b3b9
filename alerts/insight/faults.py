"""What keeps a message from arriving, in words, and where to change it."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from django.urls import reverse

from alerts.routing.channel_state import fault_of
from alerts.routing.resolver.hearing import Hearing, Obstacle, Origin, OriginKind, PassedOver, Recipient
from channels.models import Channel
from deliveries.mail_server import with_mail_server

_OF_NAMES = {Obstacle.UNKNOWN_NAME, Obstacle.USER_LEFT, Obstacle.OUTSIDE_DOMAINS, Obstacle.NOBODY_IN_ROLE}
_OF_TEAMS = {Obstacle.EMPTY_TEAM, Obstacle.TEAM_HEARS_BY_CHANNEL}
_AS_INTENDED = {
    Obstacle.SAME_PERSON,
    Obstacle.OTHER_METHOD,
    Obstacle.CROWDED,
    Obstacle.WITHHELD,
    Obstacle.FALLBACK_NOT_NEEDED,
    Obstacle.NOT_PRODUCTION,
}


class Fix(NamedTuple):
    label: str
    url: str


class Fault(NamedTuple):
    text: str
    fixes: tuple[Fix, ...] = ()


def channel_fault(channel: Channel, now: datetime) -> Fault | None:
    if not (fault := fault_of(channel, now)):
        return None
    if channel.built_in:
        log = Fix("Open the log", reverse("admin:deliveries_logentry_changelist"))
        if channel.is_personal:
            return Fault(f"{channel} {fault}", (log,))
        lender = with_mail_server(channel).lender_name
        server = f'the channel "{lender}"' if lender else "EMAIL_URL"
        return Fault(f"The installation's mail {fault}: check {server}", (log,))
    fix = Fix("Open the channel", reverse("admin:channels_channel_change", args=[channel.pk]))
    return Fault(f'The channel "{channel}" {fault}', (fix,))


def name_of(origin: Origin) -> str:
    if origin.kind in (OriginKind.RULE, OriginKind.ESCALATION):
        return f'The {origin.kind.lower()} "{origin.name}"'
    if origin.kind == OriginKind.FOLLOW:
        return f"Following {origin.name}"
    return "Its own alert" if origin.kind == OriginKind.WORKFLOW else "The fallback"


def fixes_for(origin: Origin) -> tuple[Fix, ...]:
    pages = {
        OriginKind.WORKFLOW: ("Edit its alerts", "assets:detail"),
        OriginKind.RULE: ("Open the rule", "rules:detail"),
        OriginKind.ESCALATION: ("Open the policy", "escalation:edit"),
    }
    if origin.kind not in pages:
        return ()
    label, page = pages[origin.kind]
    return (Fix(label, reverse(page, args=[origin.id])),)


def setbacks_in(hearing: Hearing) -> Iterator[PassedOver | Recipient]:
    """Whoever is set to hear and will not, or may not."""
    recipients, passed_over = hearing.in_the_end
    yield from (one for one in passed_over if one.code not in _AS_INTENDED)
    yield from (one for one in recipients if one.doubt)


def in_words(setback: PassedOver | Recipient, asset_id: int, now: datetime) -> Fault:
    """`asset_id` is the asset whose owners count: for a test, its table."""
    origin, fixes = name_of(setback.origin), fixes_for(setback.origin)
    if isinstance(setback, Recipient):
        gone = f"{origin} still goes to {setback.address}, who is no longer an active user"
        return channel_fault(setback.channel, now) or Fault(gone, fixes)
    if setback.code == Obstacle.CHANNEL_INACTIVE and setback.channel:
        return channel_fault(setback.channel, now) or Fault(setback.sentence)
    if setback.code == Obstacle.RULE_INACTIVE:
        return Fault(f"{origin} is inactive", fixes)
    if setback.code in _OF_NAMES:
        fixes = (Fix("Edit its owners", reverse("assets:edit", args=[asset_id])), *fixes)
    elif setback.code == Obstacle.UNKNOWN_CHANNEL:
        fixes = (Fix("Open the channels", reverse("admin:channels_channel_changelist")), *fixes)
    elif setback.code in _OF_TEAMS:
        fixes = (Fix("Open the teams", reverse("admin:rules_team_changelist")), *fixes)
    return Fault(f"{origin}: {setback.sentence}", fixes)
