from collections.abc import Iterator, Sequence
from datetime import time
from functools import partial
from shlex import quote
from typing import Annotated, Any

from django.db.models import QuerySet

from alerts.accounts.audit.receivers import with_settings_named
from alerts.routing.contacts.editing import SLACK_BOT
from channels.configure import SettingsChange
from channels.models import Channel, Mentioned, Pace
from channels.registry import providers, type_choices
from config.file.draft import Draft
from config.file.referents import CHANNELS
from config.file.sections.quiet_hours import choose_quiet_hours, quiet_hours_of
from config.file.session import Session, assign
from config.file.together import BulkSection, CheckedRow
from config.file.typed_settings import TypedEntry, apply_settings, with_settings
from config.file.values import Clock, Many, Name, Names, OneOf, Zone
from config.file.variables import VariableNames
from deliveries import outbox

# A new one may lend its server to the mail that waits, or its app to people's direct messages.
_SAVED_ALONE = ("email", SLACK_BOT)


class ChannelEntry(TypedEntry):
    types = providers

    name: Name
    type: Annotated[str, OneOf("type", type_choices)]
    active: bool = True
    pace: Annotated[str, OneOf("pace", lambda: Pace.choices)] | None = None
    """With each check, immediately, or as a daily digest. By default immediate for PagerDuty, else check."""
    digest_time: Clock = time(8)
    """When the daily digest is sent."""
    digest_timezone: Zone = "UTC"
    send_recovery: bool = False
    """Also say when an alert sent here has resolved."""
    fallback: bool = False
    """Hear of Tocsin's own faults, and of failed or missed runs that have no working destination."""
    mention: Many[Annotated[str, OneOf("mention", lambda: Mentioned.choices)]] = []
    """Whom a chat message calls when it is news, by the ids stored on users and teams."""
    quiet_hours: Names = []
    """Names from the quiet_hours section."""


class Channels(BulkSection[ChannelEntry, Channel]):
    """Places to send to."""

    key = "channels"
    noun = "channel"
    entry = ChannelEntry
    model = Channel

    def rows(self) -> QuerySet[Channel]:
        return Channel.objects.prefetch_related("quiet_hours")

    def draft(self, entries: Sequence[ChannelEntry], draft: Draft) -> None:
        super().draft(entries, draft)
        for entry in entries:
            draft.foresee(CHANNELS, entry.name, type=entry.type)

    def new_rows(self, entries: Sequence[ChannelEntry], draft: Draft) -> list[tuple[ChannelEntry, Channel]]:
        new = []
        for entry in entries:
            if entry.name not in draft.stored[CHANNELS] and entry.type not in _SAVED_ALONE:
                row = Channel(name=entry.name, type=entry.type)
                if change := apply_settings(entry, row, draft):
                    assign(row, _values(entry, row), self.keys)
                    draft.remarks.append(partial(_on_generated, row, change))
                    new.append((entry, row))
        return new

    def first_audited(self, row: Channel) -> dict[str, Any]:
        return with_settings_named(super().first_audited(row), row)

    def insert(self, new: Sequence[CheckedRow], session: Session) -> None:
        Channel.objects.bulk_create(one.row for one in new)

    def is_whole(self, entry: ChannelEntry) -> bool:
        return not entry.quiet_hours

    def apply_entry(self, entry: ChannelEntry, row: Channel, session: Session) -> None:
        if row.pk and row.type != entry.type:
            message = f"type: This is a {row.provider.label} channel. Give one of another type a new name."
            session.refuse(entry, ("type",), message)
        else:
            row.type = entry.type
            if change := apply_settings(entry, row, session):
                self._save(entry, row, change, session)
        session.changed(self.noun, row.name, choose_quiet_hours(entry, row, entry.quiet_hours, session))

    def _save(self, entry: ChannelEntry, row: Channel, change: SettingsChange, session: Session) -> None:
        values = _values(entry, row)
        timing = ("pace", "digest_time", "digest_timezone")
        retimed = row.pace == Pace.DIGEST and any(getattr(row, key) != values[key] for key in timing)
        matters = row.pk or row.type == "email"
        may_be_mended = matters and (change.changed or retimed or (entry.active and not row.active))
        details = [f"{name}: a new value" for name in change.changed]
        if self.save(entry, row, values, session, details) and may_be_mended:
            outbox.channel_changed(row, new_settings=bool(change.changed))
        session.remarks.append(partial(_on_generated, row, change))

    def delete(self, row: Channel, session: Session) -> None:
        in_use = row.subscriptions.count()
        session.deleted(self.noun, row.name, [f"workflows that lose it: {in_use:,}"] if in_use else [])
        row.delete()

    def export(self) -> Iterator[dict[str, Any]]:
        variables = VariableNames()
        for channel in self.stored().values():
            pace = None if channel.pace == Pace.default_for(channel) else channel.pace
            keys = self.written(
                channel, pace=pace, mention=channel.mention or [], quiet_hours=quiet_hours_of(channel)
            )
            yield with_settings(keys, channel, variables)


def _values(entry: ChannelEntry, row: Channel) -> dict[str, Any]:
    """The row has its settings already, which decide its usual pace."""
    return {
        "active": entry.active,
        "pace": entry.pace or Pace.default_for(row).value,
        "digest_time": entry.digest_time,
        "digest_timezone": entry.digest_timezone,
        "send_recovery": entry.send_recovery,
        "fallback": entry.fallback,
        "mention": [whom for whom in Mentioned.values if whom in entry.mention] or None,
    }


def _on_generated(row: Channel, change: SettingsChange) -> Iterator[str]:
    for name in change.generated:
        yield (
            f'The channel "{row.name}" gets a generated {name}, which is not shown. '
            f"If its receiver needs one, `tocsin renew_secret {quote(row.name)}` prints a new one, "
            f"or set your own with the key `{name}`."
        )
