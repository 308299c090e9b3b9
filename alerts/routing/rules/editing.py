"""Saving a rule. Pages, the API and `apply` all come through here."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import pydantic
from django.core.exceptions import ValidationError

from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.accounts.people.models import Team
from alerts.routing.rotations.rota import Rota
from alerts.routing.rules import wording
from alerts.routing.rules.models import MAX_DESCRIPTION, Rule
from alerts.routing.rules.spec import Destination, Parts
from alerts.routing.rules.vocabulary import FILTERS, INTERNAL, SOURCES, TRIGGERS, internal_for, triggers_for
from channels.models import Channel
from channels.text import clean, one_line
from deliveries.db.locks import alerts_lock, rules_lock

Path = tuple[str | int, ...]


class RuleFault(NamedTuple):
    path: Path  # such as ("destinations", 0, "channel")
    message: str


class RuleError(Exception):
    def __init__(self, faults: list[RuleFault]) -> None:
        super().__init__("; ".join(fault.message for fault in faults))
        self.faults = faults


class StaleRuleError(Exception):
    """Someone else has saved or deleted the rule since it was read."""


def delete_rule(rule: Rule) -> None:
    with alerts_lock():  # or a worker could record a match of a rule that is gone
        rule.delete()


def save_rule(rule: Rule, deleted: Collection[str] = (), directory: Directory | None = None) -> None:
    """Tidy, validate and store it. Its `stamp` must be the stored one. `deleted` names need not exist.

    Whoever saves many under `rules_lock` passes one `directory` for all.
    """
    with rules_lock():
        stored = Rule.objects.filter(pk=rule.pk).first()
        is_stale = rule.pk and (stored is None or stored.stamp != rule.stamp)
        faults = _tidy_and_check(rule, stored, deleted, directory)
        if not (is_stale or faults):
            return rule.save()
    # Outside the lock, through which an exception would spoil the caller's transaction.
    raise StaleRuleError if is_stale else RuleError(faults)


def _tidy_and_check(
    rule: Rule, stored: Rule | None, deleted: Collection[str], directory: Directory | None
) -> list[RuleFault]:
    rule.name, rule.description = one_line(rule.name), clean(rule.description).strip()
    faults = []
    if len(rule.description) > MAX_DESCRIPTION:  # only forms hold a TextField to its max_length
        faults.append(_fault("description", f"This can have {MAX_DESCRIPTION:,} characters at most."))
    try:
        rule.full_clean(exclude=Parts.model_fields)
    except ValidationError as invalid:
        faults += [_fault(key, " ".join(messages)) for key, messages in invalid.message_dict.items()]
    try:
        parts = Parts.of(rule)
    except pydantic.ValidationError as invalid:
        return faults + faults_in(invalid)
    for name, value in parts.stored().items():
        setattr(rule, name, value)
    return [*faults, *misfits(parts), *_unknown_names(parts, stored, deleted, directory)]


def _fault(field: str, message: str) -> RuleFault:
    if (part := field.removeprefix("template_")) != field:
        return RuleFault(("template", part), f"The template's {part} has a mistake. {message}")
    return RuleFault((field,), message)


def faults_in(invalid: pydantic.ValidationError) -> list[RuleFault]:
    return [RuleFault(error["loc"], error["msg"].removeprefix("Value error, ")) for error in invalid.errors()]


def misfits(parts: Parts) -> Iterator[RuleFault]:
    """The parts that the sources do not allow."""
    for position, part in enumerate(parts.filters):
        term = FILTERS[part.by]
        if lacking := [SOURCES[source] for source in parts.sources if source not in term.sources]:
            yield RuleFault(("filters", position), f"{wording.listed(lacking)} has no filter {term.label}")
    for position, trigger in enumerate(parts.triggers):
        if trigger.on not in triggers_for(parts.sources):
            term = TRIGGERS[trigger.on]
            fitting = wording.listed((label for key, label in SOURCES.items() if key in term.sources), "and")
            yield RuleFault(("triggers", position), f"{term.label} applies only to {fitting}")
    for position, destination in enumerate(parts.destinations):
        if destination.internal and destination.internal not in internal_for(parts.sources):
            label = INTERNAL[destination.internal].label
            yield RuleFault(("destinations", position), f"A {wording.sources(parts)} has no {label}")


def _unknown_names(
    parts: Parts, stored: Rule | None, deleted: Collection[str], directory: Directory | None
) -> Iterator[RuleFault]:
    # A user who has left may stay where they were saved, so that the rest of the rule can still be edited.
    kept = {user for saved in (stored.destinations if stored else ()) for user in saved.get("users", ())}
    return destination_faults(parts.destinations, kept, deleted, directory)


def destination_faults(
    destinations: Sequence[Destination],
    kept: Collection[str] = (),
    deleted: Collection[str] = (),
    directory: Directory | None = None,
) -> Iterator[RuleFault]:
    named = Channel.objects.filter(name__among={one.channel for one in destinations if one.channel})
    channels, directory = {channel.name: channel for channel in named}, directory or Directory()
    rota = Rota(directory)
    for position, destination in enumerate(destinations):
        for key, message in _faults_of(destination, channels, directory, rota, kept, deleted):
            yield RuleFault(("destinations", position, key), message)


def _faults_of(
    destination: Destination,
    channels: dict[str, Channel],
    directory: Directory,
    rota: Rota,
    kept: Collection[str],
    deleted: Collection[str],
) -> Iterator[tuple[str, str]]:
    if name := destination.channel:
        channel = channels.get(name)
        if channel is None:
            if name not in deleted:
                yield "channel", f'There is no channel "{name}"'
        elif channel.provider.needs_address and not destination.recipients:
            yield "recipients", "Pick at least one recipient"
        elif destination.recipients and not channel.provider.needs_address:
            yield "recipients", f'"{name}" is a {channel.provider.label} channel, which takes no recipients'
    if (name := destination.rotation) and name not in deleted and not rota.called(name):
        yield "on_call" if destination.on_call else "next_on_call", f'There is no rotation "{name}"'
    for team in destination.teams:
        if not isinstance(directory.holder(team), Team) and team not in deleted:
            yield "teams", f'There is no team "{team}"'
    if strangers := set(destination.users).difference(kept, deleted):
        strangers -= set(User.objects.filter(email__among=strangers).values_list("email", flat=True))
        yield from (("users", f"{address} is not a user") for address in sorted(strangers))
