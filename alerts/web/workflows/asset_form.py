"""The admin's form for an asset."""

from typing import Any

from django import forms
from unfold.widgets import UnfoldAdminTextInputWidget

from alerts.common.environments import environment_named
from alerts.common.fields import spelled_as_reported
from alerts.facts.catalog.models import TYPES_WITH_SOURCE, WORKFLOW_TYPES, Asset
from alerts.web.pages.fields import ListField
from alerts.web.pages.ids import is_id
from channels.text import web_link
from deliveries.db.locks import catalog_lock

_PEOPLE = "Email addresses and team names, separated by commas."


class _AssetsField(forms.ModelMultipleChoiceField):
    def bound_data(self, data: Any, initial: Any) -> Any:
        """The autocomplete widget looks up whatever it shows again, even what the field refused."""
        return [pk for pk in super().bound_data(data, initial) or () if is_id(str(pk))]


class AssetForm(forms.ModelForm):
    url = forms.CharField(label="Link", required=False, widget=UnfoldAdminTextInputWidget)
    tags = ListField(required=False, help_text="Separated by commas.")
    owners = ListField(required=False, help_text=_PEOPLE)
    followers = ListField(required=False, help_text=_PEOPLE)
    assignees = ListField(required=False, help_text=_PEOPLE)
    mentions = ListField(required=False, help_text=_PEOPLE)
    channels = ListField(
        label="Named channels",
        required=False,
        help_text="Names of channels, for rules to use. They send nothing alone.",
    )

    class Meta:
        field_classes = {"upstream": _AssetsField}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if isinstance(severity := self.fields.get("severity"), forms.ChoiceField):
            severity.choices = [("", "Not set"), *Asset._meta.get_field("severity").flatchoices]
        if field := self.fields.get("environment"):
            # Its history and its lineage cannot move to another.
            field.required, field.disabled = False, bool(self.instance.pk)

    def clean_environment(self) -> str:
        return str(environment_named(self.cleaned_data["environment"]))

    def clean_name(self) -> str:
        return str(spelled_as_reported(self.cleaned_data["name"]))

    def clean_source(self) -> str:
        return str(spelled_as_reported(self.cleaned_data["source"]))

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        if url and not web_link(url):
            raise forms.ValidationError("Enter an address that starts with http:// or https://")
        return url

    def clean(self) -> dict[str, Any]:
        super().clean()
        given = self.cleaned_data
        if not {"name", "source", "type", "environment"} <= given.keys():
            return given
        if strangers := [str(a) for a in given.get("upstream", ()) if a.environment != given["environment"]]:
            self.add_error("upstream", f"{strangers[0]} belongs to another environment.")
        if given["type"] not in TYPES_WITH_SOURCE:
            given["source"] = "default"
        if not given["source"] or given["type"] not in TYPES_WITH_SOURCE:
            self._refuse_namesake(given["name"], given["type"], given["environment"])
        if given["source"] != self.instance.source or not self.instance.pk:
            self.instance.any_source = not given["source"]
        return given

    def _refuse_namesake(self, name: str, kind: str, environment: str) -> None:
        """Reports would go on reaching the asset that is listed, and never this one."""
        family = WORKFLOW_TYPES if kind in WORKFLOW_TYPES else [kind]
        with catalog_lock():
            namesakes = Asset.objects.filter(name=name, type__in=family, environment=environment)
            listed = namesakes.exclude(pk=self.instance.pk).first()
        if listed:
            self.add_error("name", f"{listed} is already listed. Change that one instead.")
