"""The forms for mutes and quiet hours."""

from datetime import datetime
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.utils import timezone

from alerts.accounts.models import User
from alerts.common.fields import spelled_as_reported
from alerts.incidents.alerts.models import Mute
from alerts.incidents.alerts.mute_coverage import KnownAssets
from alerts.web.pages.fields import UsersField
from channels.models import Channel
from deliveries.forms import ClockField, EndDayField, QuietHoursForm, WeekdaysField


class MomentField(forms.DateTimeField):
    """Typed and shown on the user's clock."""

    default_validators = [
        MinValueValidator(datetime.fromisoformat("1970-01-01T00:00Z"), "Enter a year from 1970 on."),
        MaxValueValidator(datetime.fromisoformat("2200-01-01T00:00Z"), "Enter a year before 2200."),
    ]

    def __init__(self, **options: Any) -> None:
        widget = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")
        super().__init__(widget=widget, **options)


class LinesField(forms.CharField):
    """A list of words, typed one on each line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, widget=forms.Textarea({"rows": 2}), **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        lines = map(spelled_as_reported, super().clean(value).splitlines())
        return list(dict.fromkeys(filter(None, lines)))


class WordsField(LinesField):
    """For owners and tags, which people also separate with commas."""

    def clean(self, value: Any) -> list[str]:
        return super().clean((value or "").replace(",", "\n"))


class MuteForm(forms.ModelForm):
    assets = LinesField(help_text="Names, or patterns such as load_*, separated by commas or lines.")
    owners = WordsField(help_text="Email addresses or team names.")
    tags = WordsField()
    start = MomentField(label="Starts")
    end = MomentField(label="Ends")
    repeats = forms.BooleanField(label="Only in a weekly window", required=False)
    repeat_days = WeekdaysField(label="Starts on", help_text="With none ticked, every day.")
    repeat_start = ClockField(label="From", required=False)
    repeat_end = ClockField(label="Until", required=False)
    repeat_end_day = EndDayField()

    class Meta:
        model = Mute
        fields = [
            *("name", "reason", "assets", "owners", "tags", "start", "end", "skip_runs"),
            *("repeat_days", "repeat_start", "repeat_end", "repeat_end_day", "timezone"),
        ]
        help_texts = {
            "reason": "The log shows it for every alert that this holds.",
            "skip_runs": "A scheduled run that is due during the mute is not asked for afterwards.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["repeats"] = self.instance.repeat_start is not None

    def clean_assets(self) -> list[str]:
        known = KnownAssets()
        return list(dict.fromkeys(name for line in self.cleaned_data["assets"] for name in known.split(line)))

    def clean(self) -> dict[str, Any]:
        super().clean()  # which has a name that is taken refused
        values = self.cleaned_data
        if not values["repeats"]:
            values |= {"repeat_start": None, "repeat_end": None, "repeat_days": [], "repeat_end_day": ""}
        elif not (values.get("repeat_start") or values.get("repeat_end") or values.get("repeat_days")):
            self.add_error("repeat_start", "Give the times of the window.")
        if not self.instance.pk and "end" in values and values["end"] <= timezone.now():
            self.add_error("end", "This is in the past.")
        return values


class SharedQuietHoursForm(QuietHoursForm):
    """Quiet hours with a name, for the installation or for chosen channels and people."""

    channels = forms.ModelMultipleChoiceField(
        Channel.objects.all(), required=False, widget=forms.CheckboxSelectMultiple
    )
    people = UsersField(
        User.objects.all(),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Holds whatever is sent to them in person.",
    )

    class Meta(QuietHoursForm.Meta):
        fields = ["name", *QuietHoursForm.Meta.fields, "everyone", "channels", "people"]
