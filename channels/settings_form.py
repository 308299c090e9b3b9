"""The form of a channel or a source. Its settings fields follow from its type's settings model."""

from enum import Enum
from typing import Any, Literal, Self, get_args, get_origin

from django import forms
from django.utils.html import escape
from pydantic.fields import FieldInfo
from unfold import widgets

from channels.configure import SettingsChange, SettingsError, configure, stored_settings
from channels.models import WithSettings
from channels.provider import Configurable, Settings

# A browser must not fill the user's own password into a field where blank means "keep".
_NO_AUTOFILL = {"autocomplete": "off", "spellcheck": "false"}


class HeadersField(forms.CharField):
    """Lines of `Name: value`, as a mapping."""

    def clean(self, value: Any) -> dict[str, str] | None:
        headers: dict[str, str] = {}
        for number, line in enumerate(super().clean(value).splitlines(), start=1):
            if not line.strip():
                continue
            name, colon, content = line.partition(":")
            if not colon:
                raise forms.ValidationError(f"Line {number} needs a colon between the name and the value.")
            if name.strip() in headers:
                raise forms.ValidationError(f"Line {number} repeats the name of an earlier header.")
            headers[name.strip()] = content.strip()
        return headers or None


class SettingsForm(forms.ModelForm):
    """Use `for_type`, which adds the fields of one type."""

    provider: Configurable
    settings_fields: list[str]
    change: SettingsChange  # once valid

    @classmethod
    def for_type(cls, provider: Configurable, owner: WithSettings | None) -> type[Self]:
        fields = _settings_fields(provider.settings_class, stored_settings(owner) if owner else None)
        return type(cls.__name__, (cls,), {**fields, "provider": provider, "settings_fields": list(fields)})

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk is None:
            self.instance.type = self.provider.key

    def clean(self) -> None:
        super().clean()
        if any(name in self.errors for name in self.settings_fields):
            return
        names = [name for name in self.provider.settings_class.model_fields if name in self.fields]
        given = {name: self.cleaned_data[name] for name in names}
        dropped = [name for name in names if self.cleaned_data.get(f"drop_{name}") and not given[name]]
        try:
            self.change = configure(
                self.instance, {name: given[name] for name in names if name not in dropped}, renew=dropped
            )
        except SettingsError as error:
            for name, problem in error.problems.items():
                self.add_error(name if name in self.fields else None, problem)


def _settings_fields(settings_class: type[Settings], stored: Settings | None) -> dict[str, forms.Field]:
    fields = {}
    for name, info in settings_class.model_fields.items():
        value = getattr(stored, name, None)
        field = fields[name] = _field(name, info)
        if name not in settings_class.secret_fields():
            field.initial = value if stored or info.is_required() else info.default
        elif value:
            _keep_if_blank(field, value)
            if not info.is_required():
                action = "Generate a new" if name in settings_class.generated_fields else "Remove the"
                fields[f"drop_{name}"] = forms.BooleanField(
                    label=f"{action} {str(info.title).lower()}",
                    required=False,
                    widget=widgets.UnfoldBooleanWidget,
                )
    return fields


def _field(name: str, info: FieldInfo) -> forms.Field:
    kind = info.annotation
    common: dict[str, Any] = {
        "label": info.title,
        "help_text": escape(info.description or ""),
        "required": info.is_required(),
    }
    if isinstance(kind, type) and issubclass(kind, Enum):
        choices = [(member.value, getattr(member, "label", member.value)) for member in kind]
        return forms.ChoiceField(choices=choices, widget=widgets.UnfoldAdminSelectWidget, **common)
    if get_origin(kind) is Literal:
        choices = [(choice, choice) for choice in get_args(kind)]
        return forms.ChoiceField(choices=choices, widget=widgets.UnfoldAdminSelectWidget, **common)
    if get_origin(kind) is dict:
        return HeadersField(widget=widgets.UnfoldAdminTextareaWidget({"rows": 3, **_NO_AUTOFILL}), **common)
    if kind is bool:
        return forms.BooleanField(widget=widgets.UnfoldBooleanSwitchWidget, **common)
    if kind in (int, int | None, float):
        number = forms.FloatField if kind is float else forms.IntegerField
        return number(widget=widgets.UnfoldAdminIntegerFieldWidget, **common)
    if name == "password":
        hidden = widgets.UnfoldAdminPasswordWidget({"autocomplete": "new-password"}, render_value=True)
        return forms.CharField(widget=hidden, **common)
    return forms.CharField(widget=widgets.UnfoldAdminTextInputWidget(_NO_AUTOFILL), **common)


def _keep_if_blank(field: forms.Field, stored: object) -> None:
    what = f": {', '.join(stored)}" if isinstance(stored, dict) else " and hidden"
    field.required = False
    field.widget.attrs["placeholder"] = f"Stored{what}. Leave blank to keep."
