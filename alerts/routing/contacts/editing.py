"""Saving a person's methods, for the pages and the configuration file alike, and keeping their channels."""

from collections.abc import Iterable
from itertools import count
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver
from django.utils import timezone

from alerts.accounts.audit.coverage import HIDDEN
from alerts.accounts.audit.trail import Action, AuditedRow, record
from alerts.accounts.models import User
from alerts.routing.contacts.models import MAX_METHODS, ContactMethod
from channels.configure import SettingsError, configure, stored_settings
from channels.encryption import seal
from channels.models import Channel, Pace
from channels.network.addresses import public_only
from deliveries import outbox, stand_ins

Type = ContactMethod.Type
SLACK_BOT = "slack_bot"
# With these the URL picks the path, the verb, the headers and the body, as a webhook channel's settings do.
_RAW_SCHEMES = frozenset({"form", "forms", "json", "jsons", "xml", "xmls"})


def save_method(method: ContactMethod, url: str = "", *, manages_channels: bool = True) -> bool:
    """An empty `url` keeps the stored one. Returns whether that has changed. Raises ValidationError."""
    with transaction.atomic():
        _check(method)
        channel, is_new, has_new_url = None, method.pk is None, False
        if method.type != Type.EMAIL:
            channel = method.channel or _new_channel(method)
            if method.type == Type.APPRISE:
                has_new_url = _set_url(channel, url, manages_channels)
            _update_channel(method, channel, new_settings=has_new_url)
        method.channel = channel
        method.save()
        if has_new_url and not is_new:
            changed = AuditedRow(method.pk, str(method), {"url": (HIDDEN, HIDDEN)})
            record(Action.CHANGED, ContactMethod, [changed])
    return has_new_url


def _check(method: ContactMethod) -> None:
    method.full_clean()
    others = list(ContactMethod.objects.filter(user=method.user).exclude(pk=method.pk))
    if len(others) >= MAX_METHODS:
        raise ValidationError({"type": f"A person has {MAX_METHODS} methods at most."})
    if method.type != Type.APPRISE and any(other.type == method.type for other in others):
        raise ValidationError({"type": f"{method.get_type_display()} is among the methods already."})
    if method.type != Type.SLACK:
        method.bot = None
    elif method.bot and method.bot.type != SLACK_BOT:
        raise ValidationError({"bot": f'"{method.bot}" is not a Slack bot channel.'})


def _new_channel(method: ContactMethod) -> Channel:
    type_ = SLACK_BOT if method.type == Type.SLACK else method.type
    return Channel(
        type=type_, built_in=True, pace=Pace.IMMEDIATE, send_recovery=True, sealed_settings=seal({})
    )


def _set_url(channel: Channel, url: str, manages_channels: bool) -> bool:
    scheme = url.partition("://")[0].strip().lower()
    if scheme in _RAW_SCHEMES and not manages_channels:
        why = f"A {scheme}:// URL can send any request, so only someone who manages channels may enter one."
        raise ValidationError({"url": why})
    try:
        with public_only(not manages_channels):
            is_new = bool(configure(channel, {"url": url}).changed)
    except SettingsError as refusal:
        raise ValidationError({"url": " ".join(refusal.problems.values())}) from None
    if is_new or (url and manages_channels and channel.public_only):  # entering it again vouches for it
        channel.public_only = not manages_channels
        return True
    return False


def _update_channel(method: ContactMethod, channel: Channel, *, new_settings: bool = False) -> None:
    """A direct message has its bot's settings, with the person in place of the Slack channel."""
    before = channel.name, channel.active
    channel.name = _name(method, channel)
    if method.type == Type.SLACK:
        of_bot = stored_settings(method.bot) if method.bot and not method.obstacle else None
        wanted = of_bot and of_bot.model_copy(update={"channel": method.user.slack_id})
        channel.active, new_settings = wanted is not None, wanted != stored_settings(channel)
        if new_settings:
            channel.sealed_settings = seal(wanted.model_dump(mode="json") if wanted else {})
    if not (new_settings or before != (channel.name, channel.active)):
        return
    is_new = channel.pk is None
    channel.save()
    if not channel.active and not is_new:
        why = f"{channel} cannot be sent: {method.obstacle or 'its settings cannot be read'}"
        stand_ins.give_up(channel, why, timezone.now())
    if new_settings and not is_new:
        outbox.channel_changed(channel, new_settings=True)


def _name(method: ContactMethod, channel: Channel) -> str:
    stem = str(method)[:90]
    if channel.name.startswith(stem):
        return channel.name
    taken = set(Channel.with_built_in.filter(name__startswith=stem).values_list("name", flat=True))
    return next(name for n in count(1) if (name := f"{stem} ({n})" if n > 1 else stem) not in taken)


def _follow(methods: Iterable[ContactMethod]) -> None:
    for method in methods:
        if method.channel:
            with transaction.atomic():
                _update_channel(method, method.channel)


_WHOLE = ("user", "bot", "channel")


@receiver(post_save, sender=User)
def _user_saved(instance: User, created: bool, raw: bool, update_fields: Any, **_: Any) -> None:
    if not (created or raw) and (update_fields is None or {"email", "slack_id"} & set(update_fields)):
        follow_users([instance])


def follow_users(users: Iterable[User]) -> None:
    """Bring their methods' channels into line with their stored addresses and Slack IDs."""
    _follow(ContactMethod.objects.filter(user__among=[user.pk for user in users]).select_related(*_WHOLE))


@receiver([post_save, post_delete], sender=Channel)
def _bot_changed(instance: Channel, raw: bool = False, **_: Any) -> None:
    if instance.type == SLACK_BOT and not (instance.built_in or raw):
        _follow(ContactMethod.objects.filter(type=Type.SLACK).select_related(*_WHOLE))


@receiver(post_delete, sender=ContactMethod)
def _method_deleted(instance: ContactMethod, origin: object, **_: Any) -> None:
    if channel := Channel.with_built_in.filter(id=instance.channel_id or 0).first():
        if getattr(origin, "model", type(origin)) is not User:  # whoever has left needs no other method
            stand_ins.give_up(channel, f"{channel} was removed", timezone.now())
        channel.delete()
