"""The keys of a rule's filters, triggers and destinations. `rules/spec.py` says which go together."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field, WithJsonSchema, model_validator

from alerts.routing.rules.vocabulary import INTERNAL, SOURCES, TRIGGERS
from config.file.entry import Entry, combined
from config.file.problems import unknown
from config.file.values import Address, Many, Name, Names, OneOf, ReportedNames

_DEPTHS = {"all": "all", "true": "all", "false": 0}


def _choice(noun: str, labels: Mapping[str, str]) -> Any:
    return Annotated[str, OneOf(noun, labels.items)]


def _depth(text: str) -> int | str:
    if text.isascii() and text.isdigit() and len(text) < 10:
        return int(text)
    if text.lower() not in _DEPTHS:
        raise ValueError("Expected a number of steps, or all")
    return _DEPTHS[text.lower()]  # type: ignore[return-value]


SourceName = Annotated[str, OneOf("source", SOURCES.items)]
Depth = Annotated[
    str, AfterValidator(_depth), WithJsonSchema({"anyOf": [{"type": "integer"}, {"const": "all"}]})
]


class FilterEntry(Entry):
    name: ReportedNames = []
    """Names, or patterns such as fin_*."""
    owner: ReportedNames = []
    domain: ReportedNames = []
    tag: ReportedNames = []
    bot: bool | None = None
    """Whether the updater is a bot."""
    include: bool = True
    """With false, whatever this filter names is silenced."""


class _Trigger(Entry):
    shorthand = "a trigger's name"

    @model_validator(mode="before")
    @classmethod
    def _prepare(cls, given: Any) -> Any:
        """A trigger's name alone, or with nothing after its colon, means any of its values."""
        given = {given: None} if isinstance(given, str) else given
        if not isinstance(given, dict):
            return given
        if strange := [key for key in given if key not in TRIGGERS]:
            raise ValueError(unknown("trigger", strange[0], TRIGGERS))
        return {key: [] if values in (None, "true") else values for key, values in given.items()}


_trigger_keys: dict[str, Any] = {
    key: (Many[_choice("value", term.values)], Field([], description=term.hint or term.label))  # type: ignore[misc]
    for key, term in TRIGGERS.items()
}
TriggerEntry: Any = combined("TriggerEntry", _Trigger, **_trigger_keys)


class DestinationEntry(Entry):
    shorthand = "channel"

    channel: Name | None = None
    recipients: Many[Address] = []
    """For an Email channel."""
    emails: Many[Address] = []
    """Any addresses, reached through the installation's mail server."""
    internal: (
        Annotated[str, OneOf("destination", lambda: [(k, t.label) for k, t in INTERNAL.items()])] | None
    ) = None
    teams: Names = []
    """For internal: teams."""
    users: Many[Address] = []
    """For internal: users."""
    downstream: Depth = "0"
    """Notify Downstream: how many steps of lineage to follow, or all."""
