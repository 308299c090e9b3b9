from collections.abc import Iterator
from typing import Annotated, Any

from alerts.intake.sources.models import Source
from alerts.intake.sources.registry import tool_choices, tools
from config.file.section import ModelSection
from config.file.session import Session
from config.file.typed_settings import TypedEntry, apply_settings, with_settings
from config.file.values import Name, OneOf
from config.file.variables import VariableNames


class SourceEntry(TypedEntry):
    types = tools

    name: Name
    """Its workflows are listed under this name."""
    type: Annotated[str, OneOf("type", tool_choices)]
    active: bool = True
    every_minutes: int | None = None
    """Between two polls. The default is 1, but 5 for OpenMetadata and 60 for PostgreSQL."""


class Sources(ModelSection[SourceEntry, Source]):
    """Tools that Tocsin polls."""

    key = "sources"
    noun = "source"
    entry = SourceEntry
    model = Source

    def apply_entry(self, entry: SourceEntry, row: Source, session: Session) -> None:
        if row.pk and row.type != entry.type:
            message = f"type: This source is {row.provider.label}. Give one of another type a new name."
            session.refuse(entry, ("type",), message)
            return
        row.type = entry.type
        if change := apply_settings(entry, row, session):
            minutes = row.provider.usual_minutes if entry.every_minutes is None else entry.every_minutes
            details = [f"{name}: a new value" for name in change.changed]
            self.save(entry, row, {"active": entry.active, "every_minutes": minutes}, session, details)

    def export(self) -> Iterator[dict[str, Any]]:
        variables = VariableNames()
        for source in self.stored().values():
            minutes = None if source.every_minutes == source.provider.usual_minutes else source.every_minutes
            yield with_settings(self.written(source, every_minutes=minutes), source, variables)
