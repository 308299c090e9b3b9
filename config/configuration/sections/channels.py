from collections.abc import Iterator
from typing import Annotated, Any

from django.core.management import CommandError
from django.db.models import QuerySet
from pydantic import ConfigDict, GetJsonSchemaHandler

from channels.configure import SettingsChange, SettingsError, configure, stored_settings
from channels.models import Channel, Pace
from channels.registry import providers, type_choices
from config.configuration.entry import Entry
from config.configuration.problems import nearest, unknown
from config.configuration.section import ModelSection
from config.configuration.sections.quiet_hours import choose_quiet_hours, quiet_hours_of
from config.configuration.session import Session
from config.configuration.values import Name, Names, OneOf
from config.configuration.variables import VariableNames
from deliveries import outbox


class ChannelEntry(Entry):
    model_config = ConfigDict(extra="allow")  # the other keys are its provider's settings

    name: Name
    type: Annotated[str, OneOf("type", type_choices)]
    active: bool = True
    pace: Annotated[str, OneOf("pace", lambda: Pace.choices)] | None = None
    """With each check, or immediately. The default is immediate for PagerDuty, else check."""
    send_recovery: bool = False
    """Also say when an alert sent here has resolved."""
    quiet_hours: Names = []
    """Names from the quiet_hours section."""

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        reference = handler(schema)
        common = handler.resolve_ref_schema(reference)
        common["allOf"] = []
        for key, provider in providers().items():
            own = handler.resolve_ref_schema(handler(provider.settings_class.__pydantic_core_schema__))
            properties = dict.fromkeys(cls.model_fields, True) | own["properties"]
            common["allOf"].append(
                {
                    "if": {"properties": {"type": {"const": key}}},
                    "then": {
                        "properties": properties,
                        "required": own.get("required", []),
                        "additionalProperties": False,
                    },
                }
            )
        return reference


class Channels(ModelSection[ChannelEntry, Channel]):
    """Places to send to."""

    key = "channels"
    noun = "channel"
    entry = ChannelEntry
    model = Channel

    def rows(self) -> QuerySet[Channel]:
        return Channel.objects.prefetch_related("quiet_hours")

    def apply_entry(self, entry: ChannelEntry, row: Channel, session: Session) -> None:
        if row.pk is None and Channel.with_built_in.filter(name=entry.name).exists():
            session.refuse(entry, ("name",), "name: Tocsin uses this name for a channel of its own.")
        elif row.pk and row.type != entry.type:
            message = f"type: This is a {row.provider.label} channel. Give one of another type a new name."
            session.refuse(entry, ("type",), message)
        else:
            row.type = entry.type
            if change := _configure(entry, row, session):
                self._save(entry, row, change, session)
        session.changed(self.noun, row.name, choose_quiet_hours(entry, row, entry.quiet_hours, session))

    def _save(self, entry: ChannelEntry, row: Channel, change: SettingsChange, session: Session) -> None:
        may_be_mended = row.pk and (change.changed or (entry.active and not row.active))
        pace = entry.pace or _usual_pace(row)
        values = {"active": entry.active, "pace": pace, "send_recovery": entry.send_recovery}
        details = [f"{name}: a new value" for name in change.changed]
        if self.save(entry, row, values, session, details) and may_be_mended:
            outbox.channel_changed(row)
        for name in change.generated:
            session.note(
                f'The channel "{row.name}" gets a generated {name}, which is not shown. '
                f"If its receiver needs it, set your own with the key `{name}`."
            )

    def delete(self, row: Channel, session: Session) -> None:
        in_use = row.subscriptions.count()
        session.deleted(self.noun, row.name, [f"workflows that lose it: {in_use:,}"] if in_use else [])
        row.delete()

    def export(self, variables: VariableNames) -> Iterator[dict[str, Any]]:
        for name, channel in self.stored().items():
            yield (
                {"name": name, "type": channel.type}
                | dict(_exported_settings(channel, variables))
                | self.entry.written(
                    active=channel.active,
                    pace=None if channel.pace == _usual_pace(channel) else channel.pace,
                    send_recovery=channel.send_recovery,
                    quiet_hours=quiet_hours_of(channel),
                )
            )


def _usual_pace(channel: Channel) -> str:
    return (Pace.IMMEDIATE if channel.provider.immediate_by_default else Pace.CHECK).value


def _configure(entry: ChannelEntry, channel: Channel, session: Session) -> SettingsChange | None:
    settings = channel.provider.settings_class.model_fields
    given, meant = {}, set()
    for key, value in (entry.model_extra or {}).items():
        if key in settings:
            given[key] = value
        else:
            valid = [*settings, *ChannelEntry.model_fields]
            meant.add(nearest(key, valid))
            session.refuse(entry, (key,), unknown("key", key, valid))
    try:
        return configure(channel, given)
    except SettingsError as refusal:
        for key, message in refusal.problems.items():
            if key in given or key not in meant:
                session.refuse(entry, (key,), f"{key}: {message}" if key else message)
        return None


def _exported_settings(channel: Channel, variables: VariableNames) -> Iterator[tuple[str, Any]]:
    settings = stored_settings(channel)
    if settings is None:
        raise CommandError(f'No key in TOCSIN_ENCRYPTION_KEYS opens the settings of "{channel.name}".')
    for key, value in settings.model_dump(mode="json", exclude_defaults=True).items():
        if key not in settings.secret_fields():
            yield key, value
        elif isinstance(value, dict):
            yield key, {part: variables.new("channel", channel.name, part) for part in sorted(value)}
        else:
            # Nobody may know a generated secret. Left empty, it is kept, or generated anew.
            yield key, variables.new("channel", channel.name, key, optional=key in settings.generated_fields)
