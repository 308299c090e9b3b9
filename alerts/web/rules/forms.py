"""The rule form. Its filters and destinations are rows, whose fields are named `<list>-<row>-<key>`."""

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import pydantic
from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict

from alerts.routing.rules.editing import faults_in
from alerts.routing.rules.models import Rule
from alerts.routing.rules.spec import MAX_PARTS, Destination, Filter, Trigger
from alerts.routing.rules.vocabulary import FILTERS, INTERNAL, SOURCES, TRIGGERS

T = TypeVar("T")

ROTATION_KINDS = {"on_call": "On call", "next_on_call": "Next on call"}
# A row for an Email channel is a kind of its own, since only it has recipients.
DESTINATION_KINDS = {
    **{key: term.label for key, term in INTERNAL.items()},
    **ROTATION_KINDS,
    "channel": "Channel",
    "mail": "Email channel",
    "emails": "Email addresses",
}


class RuleForm(forms.ModelForm):
    class Meta:
        model = Rule
        fields = ["name", "description", "active", "escalation", "connect_timeout", "read_timeout"]
        widgets = {"description": forms.Textarea({"rows": 2})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["escalation"].empty_label = "None"  # type: ignore[attr-defined]


class PostedParts:
    """The rows that are whole. `faults` has a sentence for each of the others."""

    def __init__(self, posted: QueryDict, stored: Rule | None = None) -> None:
        self._posted = posted
        # A saved name may hold a comma, which otherwise parts two values.
        saved = map(Filter.model_validate, stored.filters if stored else ())
        self._unsplit = {value for part in saved for value in part.values}
        self.faults: list[str] = []
        self.sources = [source for source in SOURCES if source in posted.getlist("source")]
        if not self.sources:
            self.faults.append("Pick at least one source")
        self.filters = list(self._rows("filter", self._filter))
        self.triggers = list(self._rows("trigger", self._trigger))
        self.destinations = list(self._rows("destination", self.destination))

    def values(self) -> dict[str, list[Any]]:
        """For a `Rule`'s four lists."""
        lists: dict[str, list[Any]] = {
            name: getattr(self, name) for name in ("filters", "triggers", "destinations")
        }
        dumped = {
            name: [part.model_dump(exclude_defaults=True) for part in parts] for name, parts in lists.items()
        }
        return {"sources": self.sources, **dumped}

    def _rows(self, noun: str, read: Callable[[str], T]) -> Iterator[T]:
        keys = self._posted.getlist(noun)
        if len(keys) > MAX_PARTS:
            self.faults.append(f"A rule has at most {MAX_PARTS} {noun}s")
        for key in keys[:MAX_PARTS]:
            try:
                yield read(key)
            except ValidationError as invalid:
                self.faults += invalid.messages

    def _filter(self, key: str) -> Filter:
        by = self._posted.get(f"filter-{key}-by", "")
        if by not in FILTERS:
            raise ValidationError("There is no such filter")
        name, has_choices = f"filter-{key}-values", bool(FILTERS[by].values)
        values = by == "bot" or (self._posted.getlist(name) if has_choices else self._listed(name))
        if not values:
            raise ValidationError(
                f"{FILTERS[by].label}: {'Pick' if has_choices else 'Enter'} at least one value"
            )
        include = self._posted.get(f"filter-{key}-effect") != "exclude"
        return _validated(Filter, {by: values, "include": include}, FILTERS[by].label)

    def _trigger(self, key: str) -> Trigger:
        label = TRIGGERS[key].label if key in TRIGGERS else "Triggers"
        return _validated(Trigger, {key: self._posted.getlist(f"trigger-{key}")}, label)

    def destination(self, key: str) -> Destination:
        prefix, posted = f"destination-{key}", self._posted
        kind = posted.get(f"{prefix}-kind", "")
        if kind not in DESTINATION_KINDS:
            raise ValidationError("There is no such destination")
        label = DESTINATION_KINDS[kind]
        given: dict[str, Any]
        if kind in INTERNAL:
            given = {"internal": kind} | {
                name: posted.getlist(f"{prefix}-{name}") for name in ("teams", "users")
            }
            if f"{prefix}-downstream" in posted:
                given["downstream"] = posted.get(f"{prefix}-depth") or "all"
        elif kind in ROTATION_KINDS:
            if not (rotation := posted.get(f"{prefix}-rotation")):
                raise ValidationError(f"{label}: Pick a rotation")
            given = {kind: rotation}
        else:
            addresses = self._listed(f"{prefix}-addresses", r"[,;\s]")
            if kind != "channel" and not addresses:
                raise ValidationError(f"{label}: Pick at least one recipient")
            if kind != "emails" and not posted.get(f"{prefix}-channel"):
                raise ValidationError(f"{label}: Pick a channel")
            through_channel = {"channel": posted.get(f"{prefix}-channel"), "recipients": addresses}
            given = {"emails": addresses} if kind == "emails" else through_channel
        return _validated(Destination, given, label)

    def _listed(self, name: str, separator: str = ",") -> list[str]:
        lines = map(str.strip, self._posted.get(name, "").splitlines())
        pieces = ([line] if line in self._unsplit else re.split(separator, line) for line in lines)
        return [piece.strip() for line in pieces for piece in line if piece.strip()]


M = TypeVar("M", bound=pydantic.BaseModel)


def _validated(model: type[M], given: dict[str, Any], label: str) -> M:
    try:
        return model.model_validate(given)
    except pydantic.ValidationError as invalid:
        raise ValidationError(f"{label}: {faults_in(invalid)[0].message}") from None
