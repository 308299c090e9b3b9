"""The settings form, whose fields, titles and ranges all come from `DetectorSettings`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict
from pydantic import ValidationError

from alerts.detection.smart.detectors import DetectorSettings, Sensitivity
from alerts.detection.smart.policy import BUILT_IN, MOST_LISTED, Choices, DetectorPolicy
from channels.models import timezone_choices
from channels.text import one_line

FIELDS = DetectorSettings.model_fields
_CHOICES = {
    "sensitivity": [(level.value, level.value.title()) for level in Sensitivity],
    "seasonal_timezone": timezone_choices(),
}


class SettingRow(NamedTuple):
    field: forms.BoundField
    inherited: str


class DetectorForm(forms.Form):
    """For a pipeline, which has a `parent`, an empty field inherits. The global form shows every value."""

    entities = forms.CharField(
        label="Monitored entities",
        required=False,
        widget=forms.Textarea({"rows": 4, "spellcheck": "false"}),
        help_text="An id, a name or a pattern such as orders_* on each line.",
    )

    def __init__(self, stored: Choices, parent: DetectorPolicy | None, data: QueryDict | None = None) -> None:
        self.parent = parent
        self._inherited = (parent or BUILT_IN).settings.model_dump(mode="json")
        values = dict(stored.overrides) if parent else self._inherited | dict(stored.overrides)
        initial = {name: v if isinstance(v, bool | str) else _shown(v) for name, v in values.items()}
        super().__init__(data, initial={**initial, "entities": "\n".join(stored.entities)})
        for name, setting in FIELDS.items():
            field = self.fields[name] = self._field(name)
            field.label, field.help_text = setting.title, setting.description or ""

    def _field(self, name: str) -> forms.Field:
        kind, inherits = FIELDS[name].annotation, self.parent is not None
        inherit = [("", "Inherit")] if inherits else []
        if kind is bool and not inherits:
            return forms.BooleanField(required=False)
        if kind is bool or name in _CHOICES:
            choices = _CHOICES.get(name, [("True", "On"), ("False", "Off")])
            return forms.TypedChoiceField(choices=inherit + choices, required=not inherits, empty_value=None)
        # As text, because a browser sends a number field that it cannot read as empty, which would inherit.
        widget = forms.TextInput({"inputmode": "decimal", "placeholder": "Inherit" if inherits else ""})
        return (forms.IntegerField if kind is int else forms.FloatField)(required=not inherits, widget=widget)

    def clean_entities(self) -> list[str]:
        listed = [name for line in self.cleaned_data["entities"].splitlines() if (name := one_line(line))]
        if len(listed) > MOST_LISTED:
            raise forms.ValidationError(f"List at most {MOST_LISTED:,} entities, or use patterns.")
        return listed

    def clean(self) -> None:
        try:
            BUILT_IN.under(self.choices)
        except ValidationError as invalid:
            for error in invalid.errors():
                self.add_error(str(error["loc"][0]), error["msg"].replace("Input should", "This must") + ".")

    @property
    def choices(self) -> Choices:
        given = self.cleaned_data
        return Choices({name: given.get(name) for name in FIELDS}, given.get("entities", []))

    def groups(self) -> Iterator[list[SettingRow]]:
        """Each switch with the settings that follow it."""
        group: list[SettingRow] = []
        for name in FIELDS:
            if group and name.endswith("_enabled"):
                yield group
                group = []
            group.append(SettingRow(self[name], _shown(self._inherited[name])))
        yield group


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "On" if value else "Off"
    return dict(_CHOICES["sensitivity"]).get(value) or str(value).removesuffix(".0")
