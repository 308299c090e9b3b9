"""Choosing who hears of a workflow's failures. Pages, the admin and `apply` all come through here."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.dispatch import Signal, receiver

from alerts.accounts.audit.trail import Action, AuditedRow, record
from alerts.accounts.models import User
from alerts.common.edit_conflicts import ensure_unchanged
from alerts.facts.catalog.identity import namesakes_seen
from alerts.facts.catalog.models import Asset, asset_label
from alerts.routing.rotations.models import Rotation
from alerts.routing.workflows.models import ON_CALL_LABEL, Subscription
from channels.models import Channel
from deliveries.db.compiled import compiled
from deliveries.db.locks import subscriptions_lock
from deliveries.db.sql import insert_rows, writing

Choice = Mapping[int, Sequence[str]]  # a workflow's recipients, by channel id
ON_CALL = 0  # in a choice, in place of a channel's id: its recipients are rotations
choices_stored = Signal()  # with `choices`: the whole of each workflow's new choice
choices_changed = Signal()  # someone has edited them


def choices_of(asset_ids: Collection[int]) -> defaultdict[int, dict[int, list[str]]]:
    choices: defaultdict[int, dict[int, list[str]]] = defaultdict(dict)
    for asset_id, channel_id, recipients in _subscriptions(asset_ids):
        choices[asset_id][channel_id or ON_CALL] = recipients
    return choices


@compiled
def _subscriptions(asset_ids: Collection[int]) -> QuerySet[Any, Any]:
    return Subscription.objects.filter(asset__among=asset_ids).values_list("asset", "channel", "recipients")


def save_choices(wanted: Mapping[int, Choice], former_users: Collection[str] = ()) -> list[int]:
    """Give each workflow exactly these channels and recipients. Returns the workflows that changed.

    `former_users` are accepted as recipients too, so that an export can be restored as it was.
    """
    with subscriptions_lock():
        stored = choices_of(wanted)
        changed = {pk: choice for pk in wanted if (choice := tidied(wanted[pk])) != stored[pk]}
        if not changed:
            return []
        channels = Channel.objects.in_bulk()
        check_choices(changed, stored, channels, former_users)
        store_choices(changed)
        _audit(stored, changed, channels)
        return list(changed)


def store_choices(changed: Mapping[int, Choice]) -> None:
    """Hold `subscriptions_lock`, unless the workflows are first seen. The caller checks and audits them."""
    Subscription.objects.filter(asset__among=changed).delete()
    _insert(changed)
    choices_changed.send(Subscription)


def tidied(choice: Choice) -> dict[int, list[str]]:
    return {c: sorted(set(who if c == ON_CALL else map(str.lower, who))) for c, who in choice.items()}


def check_choices(
    wanted: Mapping[int, Choice],
    stored: Mapping[int, Choice],
    channels: Mapping[int, Channel],
    former_users: Collection[str] = (),
) -> None:
    users = set(User.objects.filter(is_active=True).values_list("email", flat=True)) | set(former_users)
    rotations = cache(lambda: list(Rotation.objects.values_list("name", flat=True)))
    for pk, choice in wanted.items():
        for channel_id, recipients in choice.items():
            saved = stored[pk].get(channel_id, ())
            if channel_id == ON_CALL:
                _check_rotations(recipients, {*rotations(), *former_users, *saved})
            else:
                check_recipients(channels.get(channel_id), recipients, users, saved)


def hold_choice(asset_id: int, version: str) -> None:
    """Refuse unless the choice is the one an editor started from. It stays so until the caller commits."""
    with subscriptions_lock():
        stored = choices_of([asset_id])[asset_id]
    ensure_unchanged(stored, version)


def replace_choice(asset_id: int, choice: Choice, version: str) -> None:
    with writing():
        hold_choice(asset_id, version)
        save_choices({asset_id: choice})


def add_channels(asset_ids: Collection[int], added: Choice) -> list[int]:
    """Each workflow keeps the channels and recipients that it has."""
    with subscriptions_lock():
        stored = choices_of(asset_ids)
        return save_choices(
            {
                pk: stored[pk] | {c: [*stored[pk].get(c, ()), *who] for c, who in added.items()}
                for pk in asset_ids
            }
        )


def remove_channels(asset_ids: Collection[int], removed: Choice) -> list[int]:
    """A channel goes with all its recipients, and rotations go one by one."""

    def without(choice: Choice) -> Choice:
        rotations = [name for name in choice.get(ON_CALL, ()) if name not in removed.get(ON_CALL, ())]
        kept = {c: who for c, who in choice.items() if c not in removed}
        return kept | {ON_CALL: rotations} if rotations else kept

    with subscriptions_lock():
        return save_choices({pk: without(choice) for pk, choice in choices_of(asset_ids).items()})


def check_recipients(
    channel: Channel | None, recipients: Collection[str], users: Collection[str], saved: Collection[str]
) -> None:
    """`users` are the active users' addresses. An address saved earlier may stay after its user has left."""
    if channel is None:
        raise ValidationError("That channel no longer exists")
    if not channel.provider.needs_address:
        if recipients:
            raise ValidationError(
                f'"{channel}" is a {channel.provider.label} channel, which takes no recipients'
            )
    elif not recipients:
        raise ValidationError("Pick at least one recipient")
    elif strangers := [address for address in recipients if address not in users and address not in saved]:
        raise ValidationError(
            f"Workflow alerts are emailed to active users only, not to {', '.join(strangers)}"
        )


def _check_rotations(names: Collection[str], known: Collection[str]) -> None:
    if not names:
        raise ValidationError("Pick at least one rotation")
    if unknown := [name for name in names if name not in known]:
        raise ValidationError(f'There is no rotation "{unknown[0]}"')


def choice_in_words(choice: Choice, channel_names: Mapping[int, str]) -> list[str]:
    return sorted(
        (ON_CALL_LABEL if pk == ON_CALL else channel_names[pk])
        + (f" ({', '.join(sorted(set(who)))})" if who else "")
        for pk, who in choice.items()
    )


def _audit(
    before: Mapping[int, Choice], after: Mapping[int, Choice], channels: Mapping[int, Channel]
) -> None:
    names = {pk: channel.name for pk, channel in channels.items()}
    assets = Asset.objects.filter(id__among=after).values_list("id", "name", "source", "environment")
    subjects = [
        AuditedRow(
            pk,
            asset_label(*label),
            {"alerts": (choice_in_words(before[pk], names), choice_in_words(after[pk], names))},
        )
        for pk, *label in assets
    ]
    record(Action.CHANGED, Asset, subjects)


@receiver(namesakes_seen)
def _share_with_namesakes(originals: dict[int, int], **_: Any) -> None:
    choices = choices_of(originals.values())
    _insert({pk: choices[original] for pk, original in originals.items()})


def _insert(choices: Mapping[int, Choice]) -> None:
    rows = [
        (pk, channel_id or None, who) for pk, choice in choices.items() for channel_id, who in choice.items()
    ]
    insert_rows(Subscription, ["asset", "channel", "recipients"], rows)
    choices_stored.send(Subscription, choices=choices)
