"""A rule in the file. Its keys are those of `rules/spec.py`; here is only how the file reads their values."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, WithJsonSchema, model_validator

from alerts.routing.rules.spec import Destination, Filter, RuleSpec
from alerts.routing.rules.vocabulary import FILTERS, INTERNAL, SOURCES, TRIGGERS
from config.file.entry import Entry, combined
from config.file.problems import unknown
from config.file.sections.templates import TemplateChoice
from config.file.values import Address, Line, Many, Name, Names, OneOf, ReportedNames

_DEPTHS = {"all": "all", "true": "all", "false": 0}


def _choice(noun: str, labels: Mapping[str, str]) -> Any:
    return Annotated[str, OneOf(noun, labels.items)]


def _depth(text: str) -> int | str:
    if text.isascii() and text.isdigit() and len(text) < 10:
        return int(text)
    if text.lower() not in _DEPTHS:
        raise ValueError("Expected a number of steps, or all")
    return _DEPTHS[text.lower()]  # type: ignore[return-value]


Depth = Annotated[
    str, AfterValidator(_depth), WithJsonSchema({"anyOf": [{"type": "integer"}, {"const": "all"}]})
]


def _entry(name: str, model: type[BaseModel], base: type[Entry] = Entry, /, **types: Any) -> Any:
    """The model's keys, with their defaults and help, and with these types in place of its own."""
    keys = {
        key: (
            types.get(key) or field.rebuild_annotation(),
            Field(field.default, description=field.description),
        )
        for key, field in model.model_fields.items()
    }
    return combined(name, base, **keys)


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


class _Destination(Entry):
    shorthand = "channel"


FilterEntry = _entry(
    "FilterEntry",
    Filter,
    **dict.fromkeys(("name", "owner", "domain", "tag", "source", "environment"), ReportedNames),
    severity=Many[_choice("severity", FILTERS["severity"].values)],  # type: ignore[misc]
)
DestinationEntry = _entry(
    "DestinationEntry",
    Destination,
    _Destination,
    **dict.fromkeys(("channel", "on_call", "next_on_call"), Name | None),
    internal=_choice("destination", {key: term.label for key, term in INTERNAL.items()}) | None,
    teams=Names,
    downstream=Depth,
    **dict.fromkeys(("recipients", "emails", "users"), Many[Address]),
)
_RuleKeys = _entry(
    "RuleKeys",
    RuleSpec,
    name=Name,
    sources=Many[Annotated[str, OneOf("source", SOURCES.items)]],
    filters=Many[FilterEntry],  # type: ignore[valid-type]
    triggers=Many[TriggerEntry],
    destinations=Many[DestinationEntry],  # type: ignore[valid-type]
    template=TemplateChoice | None,
)


class RuleEntry(_RuleKeys):  # type: ignore[misc, valid-type]
    escalation: Line = Field("", description="A name from the escalation_policies section.")
    deleted: Names = Field(
        [], description="Channels, teams and users among the destinations that no longer exist."
    )
