"""Entries whose `type` decides their other keys: channels and sources."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

from django.core.management import CommandError
from pydantic import ConfigDict, GetJsonSchemaHandler

from channels.configure import SettingsChange, SettingsError, configure, stored_settings
from channels.models import WithSettings
from config.file.entry import Entry
from config.file.problems import nearest, unknown
from config.file.session import Session
from config.file.variables import VariableNames


class TypedEntry(Entry):
    model_config = ConfigDict(extra="allow")  # the other keys are its type's settings

    types: ClassVar[Callable[[], Mapping[str, Any]]]

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        reference = handler(schema)
        common = handler.resolve_ref_schema(reference)
        common["allOf"] = []
        for key, provider in cls.types().items():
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


def apply_settings(entry: TypedEntry, row: WithSettings, session: Session) -> SettingsChange | None:
    settings = row.provider.settings_class.model_fields
    given, meant = {}, set()
    for key, value in (entry.model_extra or {}).items():
        if key in settings:
            given[key] = value
        else:
            valid = [*settings, *type(entry).model_fields]
            meant.add(nearest(key, valid))
            session.refuse(entry, (key,), unknown("key", key, valid))
    try:
        return configure(row, given)
    except SettingsError as refusal:
        for key, message in refusal.problems.items():
            if key in given or key not in meant:
                session.refuse(entry, (key,), f"{key}: {message}" if key else message)
        return None


def with_settings(keys: dict[str, Any], row: WithSettings, variables: VariableNames) -> dict[str, Any]:
    """An exported entry, with its settings after its name and its type."""
    return {"name": keys["name"], "type": keys["type"]} | dict(_settings(row, variables)) | keys


def _settings(row: WithSettings, variables: VariableNames) -> Iterator[tuple[str, Any]]:
    noun, settings = str(row._meta.verbose_name), stored_settings(row)
    if settings is None:
        raise CommandError(f'No key in TOCSIN_ENCRYPTION_KEYS opens the settings of "{row}".')
    for key, value in settings.model_dump(mode="json", exclude_defaults=True).items():
        if key not in settings.secret_fields():
            yield key, value
        elif isinstance(value, dict):
            yield key, {part: variables.new(noun, str(row), part) for part in sorted(value)}
        else:
            # Nobody may know a generated secret. Left empty, it is kept, or generated anew.
            yield key, variables.new(noun, str(row), key, optional=key in settings.generated_fields)
