from collections.abc import Iterator, Sequence
from datetime import time
from shlex import quote
from typing import Annotated, Any

from django.db.models import QuerySet

from channels.configure import SettingsChange
from channels.models import Channel, Mentioned, Pace
from channels.registry import providers, type_choices
from config.file.draft import Draft
from config.file.referents import CHANNELS
from config.file.section import ModelSection
from config.file.sections.quiet_hours import choose_quiet_hours, quiet_hours_of
from config.file.session import Session
from config.file.typed_settings import TypedEntry, apply_settings, with_settings
from config.file.values import Clock, Many, Name, Names, OneOf, Zone
from config.file.variables import VariableNames
from deliveries import outbox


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


class Channels(ModelSection[ChannelEntry, Channel]):
    """Places to send to."""

    key = "channels"
    noun = "channel"
    entry = ChannelEntry
    model = Channel

    def rows(self) -> QuerySet[Channel]:
        return Channel.objects.prefetch_related("quiet_hours")

    def draft(self, entries: Sequence[ChannelEntry], draft: Draft) -> None:
        for entry in entries:
            draft.foresee(CHANNELS, entry.name, type=entry.type)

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
        timing = {
            "pace": entry.pace or Pace.default_for(row).value,
            "digest_time": entry.digest_time,
            "digest_timezone": entry.digest_timezone,
        }
        retimed = row.pace == Pace.DIGEST and any(getattr(row, key) != new for key, new in timing.items())
        matters = row.pk or row.type == "email"  # a new one may lend its server to the mail that waits
        may_be_mended = matters and (change.changed or retimed or (entry.active and not row.active))
        switches = {"send_recovery": entry.send_recovery, "fallback": entry.fallback}
        mention = [whom for whom in Mentioned.values if whom in entry.mention] or None
        values = {"active": entry.active, **timing, **switches, "mention": mention}
        details = [f"{name}: a new value" for name in change.changed]
        if self.save(entry, row, values, session, details) and may_be_mended:
            outbox.channel_changed(row, new_settings=bool(change.changed))
        for name in change.generated:
            session.note(
                f'The channel "{row.name}" gets a generated {name}, which is not shown. '
                f"If its receiver needs one, `tocsin renew_secret {quote(row.name)}` prints a new one, "
                f"or set your own with the key `{name}`."
            )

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
