"""What to tell someone who names a person or team that cannot be reached, or deletes one that is named."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import groupby
from operator import itemgetter

import orjson
from django.db.models import TextField
from django.db.models.functions import Cast
from django.utils import timezone

from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.accounts.people.models import Team
from alerts.accounts.people.names import name_key
from alerts.common.durations import spell_duration
from alerts.facts.catalog.models import Asset, asset_label
from alerts.routing.escalation.models import Policy
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Case, Obstacle
from alerts.routing.resolver.resolve import who_hears
from alerts.routing.rotations.models import Rotation
from alerts.routing.rules.models import Rule
from alerts.routing.rules.vocabulary import ROLES
from alerts.routing.rules.wording import listed
from alerts.routing.workflows.models import Subscription, WorkflowPattern
from alerts.routing.workflows.subscriptions import ON_CALL
from deliveries.mail_server import has_mail_server

_NAMING = ((Rule, "destinations", "rule"), (Policy, "steps", "policy"))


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
    # Owners differ by asset, so Overview tells of those.
    steps = [step._replace(roles=tuple(set(step.roles) - {"owners"})) for step in policy.read_steps()]
    cases = [Case.supposed(0)._replace(step=(policy.pk, step)) for step in steps]
    hearings = who_hears(cases, Configuration(), timezone.now())
    for step, hearing in zip(policy.read_steps(), hearings, strict=True):
        intended = (Obstacle.SAME_PERSON, Obstacle.OTHER_METHOD)
        causes = [one.sentence for one in hearing.passed_over if one.code not in intended]
        by_mail = "owners" in step.roles or any(
            one.channel.built_in and not one.channel.is_personal for one in hearing.recipients
        )
        if by_mail and not has_mail_server():
            causes.append("No mail server is set up: set EMAIL_URL")
        for cause in dict.fromkeys(causes):
            yield f'The policy "{policy}" misses someone after {spell_duration(step.after)}. {cause}.'


def picked_for(user: User) -> str:
    """The workflows whose own alert goes on mailing this user until they are unticked, in words."""
    picked = Subscription.objects.order_by("asset__name").values_list("asset__name", "recipients")
    return listed(dict.fromkeys(name for name, recipients in picked if user.email in recipients), "and")


class NamedInAssets:
    """Reads the assets once, for any number of users and teams."""

    def uses(self, keys: Iterable[str]) -> list[str]:
        """Of the names that have these as their `name_key`."""
        found = sorted(use for key in keys for use in self._by_key.get(key, ()))
        first = [next(uses) for _, uses in groupby(found, key=itemgetter(0))]
        return [f"the {list(ROLES)[role]} of {asset_label(*label)}" for _, role, label in first]

    @cached_property
    def _by_key(self) -> dict[str, list[tuple[int, int, tuple[str, str, str]]]]:
        keys_in = cache(lambda names: set(map(name_key, orjson.loads(names))))
        by_key = defaultdict(list)
        people = (Cast(role, TextField()) for role in ROLES)
        for pk, name, source, environment, *lists in Asset.objects.values_list(
            "id", "name", "source", "environment", *people
        ):
            for role, names in enumerate(lists):
                for key in keys_in(names):
                    by_key[key].append((pk, role, (name, source, environment)))
        return by_key


def uses_of(holder: User | Team, assets: NamedInAssets | None = None) -> str:
    """What would reach nobody by this user or team once it is deleted, in words. Empty if nothing would."""
    return listed(_uses(holder, assets or NamedInAssets()), "and")


def uses_of_rotation(rotation: Rotation) -> str:
    """What sends to it, in words. Empty if nothing does, and only then may it be deleted."""
    uses = [f'the team "{team}"' for team in rotation.teams.all()]
    for model, field, noun in _NAMING:
        for name, parts in model.objects.values_list("name", field):
            named = (part.get(key, ()) for part in parts for key in ("on_call", "next_on_call"))
            names = (one for value in named for one in ([value] if isinstance(value, str) else value))
            if rotation.name.casefold() in map(str.casefold, names):
                uses.append(f'the {noun} "{name}"')
    for match, keys in WorkflowPattern.objects.order_by("position").values_list("match", "keys"):
        if rotation.pk in dict(orjson.loads(keys).get("alerts", ())).get(ON_CALL, ()):
            uses.append(f'the workflow pattern "{match}"')
    picked = Subscription.objects.filter(channel=None).values_list("asset__name", "recipients")
    return listed([*uses, *(f'the workflow "{name}"' for name, who in picked if rotation.name in who)], "and")


def _uses(holder: User | Team, assets: NamedInAssets) -> Iterator[str]:
    keys = set(map(name_key, holder.names)) - Directory().names_taken(besides=holder).keys()
    is_theirs = cache(lambda name: name_key(name) in keys)
    key = "teams" if isinstance(holder, Team) else "users"
    for model, field, noun in _NAMING:
        for name, parts in model.objects.values_list("name", field):
            if any(is_theirs(named) for part in parts for named in part.get(key, ())):
                yield f'the {noun} "{name}"'
    for rotation in Rotation.objects.all() if isinstance(holder, User) else ():
        if any(is_theirs(person) for layer in rotation.layers for person in layer["people"]):
            yield f'the rotation "{rotation}"'
    yield from assets.uses(keys)
