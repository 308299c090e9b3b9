"""The key `contact_methods` of a user."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated, Any

from django.core.exceptions import ValidationError

from alerts.accounts.models import User
from alerts.common.durations import spell_duration
from alerts.routing.contacts.editing import save_method
from alerts.routing.contacts.models import ContactMethod, every_severity
from channels.configure import stored_settings
from channels.message import Severity
from config.file.entry import Entry
from config.file.referents import CHANNELS
from config.file.session import Session, assign
from config.file.values import Length, Line, Many, OneOf, length_of
from config.file.variables import VariableNames

Type = ContactMethod.Type
KEY = "contact_methods"
_KEYS = {"bot": "channel"}


class MethodEntry(Entry):
    shorthand = "type"

    type: Annotated[str, OneOf("type", lambda: Type.choices)]
    channel: Line = ""
    """For slack: the Slack bot channel whose app sends the direct message, to the user's slack_id."""
    url: Line = ""
    """For apprise: the URL, which is a secret. Empty, it stays as it is stored."""
    after: Length = ""
    """How long after the first method, such as 5m. It is used only if the incident is still open then."""
    severities: Many[Annotated[str, OneOf("severity", lambda: Severity.choices)]] = every_severity()


def apply_methods(entry: Entry, user: User, wanted: Sequence[MethodEntry], session: Session) -> list[str]:
    """Returns what has changed, in words."""
    unused = list(user.contact_methods.select_related("bot", "channel"))  # with the user as the file has them
    # A stored method is kept where it can be, and with it what it has told and what waits for it.
    kept = {place: _take(unused, one, same_url=True) for place, one in enumerate(wanted) if one.url}
    methods = [kept.get(place) or _take(unused, one) for place, one in enumerate(wanted)]
    details = [f"{KEY}: without {method.type}" for method in unused]
    for gone in unused:
        gone.delete()
    for place, (one, method) in enumerate(zip(wanted, methods, strict=True)):
        if method is None and one.type == Type.APPRISE and not one.url and one.given("url"):
            session.note(f"Warning: {user.email} does without a push or SMS method, as its url is empty.")
        else:
            changes = _apply(entry, place, one, method or ContactMethod(user=user, type=one.type), session)
            details += [f"{KEY}: {change}" for change in changes]
    return details


def _take(stored: list[ContactMethod], one: MethodEntry, *, same_url: bool = False) -> ContactMethod | None:
    for method in stored:
        url = getattr(stored_settings(method.channel), "url", "") if method.channel else ""
        if method.type == one.type and (url == one.url or not same_url):
            stored.remove(method)
            return method
    return None


def _apply(entry: Entry, place: int, one: MethodEntry, method: ContactMethod, session: Session) -> list[str]:
    for key, type_ in (("channel", Type.SLACK), ("url", Type.APPRISE)):
        if getattr(one, key) and one.type != type_:
            session.refuse(entry, (KEY, place, key), f"{key}: Only a method of the type {type_} has this.")
            return []
    bot = session.find(entry, (KEY, place, "channel"), one.channel, CHANNELS) if one.channel else None
    severities = [severity for severity in Severity.values if severity in one.severities]
    values = {"after": length_of(one.after) or timedelta(), "severities": severities, "bot": bot}
    is_new, changes = method.pk is None, assign(method, values, _KEYS)
    try:
        if (is_new or changes or one.url) and save_method(method, one.url):
            changes.append("url: a new value")
    except ValidationError as invalid:
        for field, messages in invalid.message_dict.items():
            key = _KEYS.get(field, field)
            session.refuse(entry, (KEY, place, key), f"{key}: {' '.join(messages)}")
        return []
    if (is_new or changes) and method.obstacle:
        session.note(f"Warning: {method} cannot be used: {method.obstacle}.")
    return [f"with {one.type}"] if is_new else [f"{one.type} {change}" for change in changes]


def methods_of(user: User, variables: VariableNames) -> list[dict[str, Any]]:
    """Only the person may know a URL, so its variable need not be set."""
    return [
        MethodEntry.written(
            type=method.type,
            channel=method.bot.name if method.bot else "",
            url=variables.new("user", user.email, "url", optional=True)
            if method.type == Type.APPRISE
            else "",
            after=spell_duration(method.after) if method.after else "",
            severities=method.severities,
        )
        for method in user.contact_methods.all()
    ]
