"""What to tell someone who names a person or team that cannot be reached, or deletes one that is named."""

from collections.abc import Iterable, Iterator
from functools import cache

from django.conf import settings
from django.db.models import Q

from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.accounts.people.models import Team
from alerts.accounts.people.names import name_key
from alerts.common.durations import spell_duration
from alerts.facts.catalog.models import Asset
from alerts.routing.escalation.models import Policy
from alerts.routing.rules.models import Rule
from alerts.routing.rules.vocabulary import ROLES
from alerts.routing.rules.wording import listed
from channels.models import Channel


def warnings_on_people(assets: Iterable[Asset]) -> list[str]:
    """One for each owner, follower, assignee or mention that reaches nobody."""
    directory = Directory()
    named: dict[str, dict[str, None]] = {}
    for asset in assets:
        for name in (name for role in ROLES for name in getattr(asset, role)):
            named.setdefault(name, {})[str(asset)] = None
    return [
        f"{name} will hear nothing of {listed(labels)}: {miss.text}."
        for name, labels in named.items()
        if (miss := directory.find(name).miss)
    ]


def warnings_on_policy(policy: Policy) -> Iterator[str]:
    """One for each channel, team or user in a step that reaches nobody today."""
    directory, channels = Directory(), Channel.objects.in_bulk(field_name="name")
    for step in policy.read_steps():
        contacts = [*map(directory.find, step.teams), *map(directory.find_user, step.users)]
        causes = [contact.miss.text for contact in contacts if contact.miss]
        for name in step.channels:
            if not (channel := channels.get(name)):
                causes.append(f'the channel "{name}" no longer exists')
            elif not channel.active:
                causes.append(f'the channel "{name}" is inactive')
            elif channel.provider.needs_address and not step.users:
                causes.append(f'the Email channel "{name}" needs users in the same step')
        if "admins" in step.roles and not directory.admins:
            causes.append("there is no active admin")
        by_mail = step.roles or any(contact.addresses and not contact.channel for contact in contacts)
        if by_mail and not settings.EMAIL_URL and not step.channels:
            causes.append("no mail server is set up: set EMAIL_URL")
        for cause in causes:
            yield f'The policy "{policy}" misses someone after {spell_duration(step.after)}: {cause}.'


def uses_of(holder: User | Team) -> str:
    """What would reach nobody by this user or team once it is deleted, in words. Empty if nothing would."""
    return listed(_uses(holder), "and")


def _uses(holder: User | Team) -> Iterator[str]:
    keys = set(map(name_key, holder.names)) - Directory().names_taken(besides=holder).keys()
    is_theirs = cache(lambda name: name_key(name) in keys)
    key = "teams" if isinstance(holder, Team) else "users"
    for model, field, noun in ((Rule, "destinations", "rule"), (Policy, "steps", "policy")):
        for name, parts in model.objects.values_list("name", field):
            if any(is_theirs(named) for part in parts for named in part.get(key, ())):
                yield f'the {noun} "{name}"'
    for asset in Asset.objects.exclude(Q(*((role, []) for role in ROLES))).only("name", "source", *ROLES):
        if roles := [role for role in ROLES if any(map(is_theirs, getattr(asset, role)))]:
            yield f"the {roles[0]} of {asset}"
