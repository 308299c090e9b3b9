from collections.abc import Collection, Mapping
from typing import Any, Self

from django.core.exceptions import ValidationError
from pydantic import model_validator

from alerts.accounts.roles import Permission
from alerts.facts.catalog.models import Asset
from alerts.routing.workflows.subscriptions import (
    ON_CALL,
    Choice,
    check_recipients,
    choice_in_words,
    choices_of,
    store_choices,
    tidied,
)
from channels.models import Channel
from config.file.draft import Draft
from config.file.entry import Entry
from config.file.problems import nearest
from config.file.referents import CHANNELS, ROTATIONS, USERS, StoredNames
from config.file.session import Session, difference
from config.file.values import Address, Many, Name
from config.file.workflow_keys.group import KeyGroup


class AlertEntry(Entry):
    shorthand = "channel"

    channel: Name | None = None
    on_call: Name | None = None
    """In place of a channel: a rotation."""
    recipients: Many[Address] = []
    """For an Email channel: the addresses of active users."""
    former_users: Many[Address] = []
    """Recipients who are no longer active users, and still receive."""

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if bool(self.channel) == bool(self.on_call):
            raise ValueError("Give either channel or on_call")
        if self.on_call and (self.recipients or self.former_users):
            raise ValueError("recipients go with an Email channel")
        return self


class AlertKeys(Entry):
    alerts: Many[AlertEntry] = []
    """The channels and rotations that hear of its failures."""


class Alerts(KeyGroup[AlertKeys]):
    keys = AlertKeys

    def apply(self, entries: Mapping[Asset, AlertKeys], draft: Draft) -> None:
        given = {
            a: entry for a, entry in entries.items() if draft.prune or "alerts" in entry.model_fields_set
        }
        stored, reader = choices_of([asset.pk for asset in given]), _Reader(draft)
        _change({a: reader.choice(entry, stored[a.pk]) for a, entry in given.items()}, stored, draft)

    def tried(self, entries: Mapping[Asset, AlertKeys], draft: Draft) -> dict[int, dict[str, Any]]:
        reader = _Reader(draft)
        return _spelt({asset.pk: reader.choice(entry, {}) for asset, entry in entries.items()}, draft.stored)

    def prune(self, unlisted: Collection[Asset], draft: Draft) -> None:
        _change({asset: {} for asset in unlisted}, choices_of([asset.pk for asset in unlisted]), draft)

    def export(self, workflows: Collection[Asset]) -> dict[int, dict[str, Any]]:
        return _spelt(choices_of([asset.pk for asset in workflows]), StoredNames())


def _spelt(choices: Mapping[int, Choice], stored: StoredNames) -> dict[int, dict[str, Any]]:
    names = _channel_names(stored)
    users = {email for email, user in stored[USERS].items() if user.is_active}
    return {
        pk: {
            "alerts": [
                AlertEntry.written(
                    channel=name,
                    recipients=[address for address in addresses if address in users],
                    former_users=[address for address in addresses if address not in users],
                )
                for name, addresses in sorted(
                    (names[c], sorted(who)) for c, who in choice.items() if c != ON_CALL
                )
            ]
            + [AlertEntry.written(on_call=name) for name in choice.get(ON_CALL, ())]
        }
        for pk, choice in choices.items()
    }


class _Reader:
    """Finds every fault with its line; `save_choices` would stop at the first."""

    def __init__(self, session: Session) -> None:
        self._session = session
        stored, declared = session.stored[USERS], session.declared.get(USERS.section)
        self._users = {email for email, user in stored.items() if user.is_active}
        if declared is not None:
            if session.prune:
                self._users &= declared
            self._users |= declared - stored.keys()  # their own entries have been refused

    def choice(self, entry: AlertKeys, saved: Choice) -> Choice:
        choice: dict[int, list[str]] = {}
        for position, alert in enumerate(entry.alerts):
            path = ("alerts", position)
            if alert.on_call and self._session.find(entry, (*path, "on_call"), alert.on_call, ROTATIONS):
                choice.setdefault(ON_CALL, []).append(alert.on_call)
            channel = alert.channel and self._session.find(entry, (*path, "channel"), alert.channel, CHANNELS)
            if not channel:
                continue
            if channel.pk in choice:
                self._session.refuse(
                    entry, path, f'The channel "{channel}" is listed twice for this workflow.'
                )
            choice[channel.pk] = addresses = [*alert.recipients, *alert.former_users]
            may_stay = [*saved.get(channel.pk, ()), *alert.former_users]
            added = set(alert.former_users) - self._users - set(saved.get(channel.pk, ()))
            if added and not self._session.can(Permission.ADMINISTER):  # in pages, only by making a user
                message = "former_users: Only an admin token may add an address that is no active user's."
                self._session.refuse(entry, (*path, "former_users"), message)
            try:
                check_recipients(channel, addresses, self._users, may_stay)
            except ValidationError as invalid:
                strangers = [a for a in addresses if a not in self._users and a not in may_stay]
                similar = nearest(strangers[0], self._users) if strangers else None
                hint = f' Did you mean "{similar}"?' if similar and channel.provider.needs_address else ""
                self._session.refuse(entry, (*path, "recipients"), f"{invalid.messages[0]}.{hint}")
        return tidied(choice)


def _change(wanted: Mapping[Asset, Choice], stored: Mapping[int, Choice], draft: Draft) -> None:
    names, changed = _channel_names(draft.stored), {}
    for asset, choice in wanted.items():
        if choice != (before := stored[asset.pk]):
            changed[asset.pk] = choice
            words = choice_in_words(before, names), choice_in_words(choice, names)
            draft.tell(asset, [difference("alerts", *words)], audited={"alerts": words})

    def write(choices: Mapping[int, Choice]) -> None:
        ids = {pk: draft.id_of(pk) for pk in (*names, ON_CALL)}
        store_choices({pk: {ids[c]: who for c, who in choice.items()} for pk, choice in choices.items()})

    draft.later_by_asset(write, changed)


def _channel_names(stored: StoredNames) -> dict[int, str]:
    listed = {channel.pk: name for name, channel in stored[CHANNELS].items()}
    return dict(Channel.with_built_in.values_list("id", "name")) | listed
