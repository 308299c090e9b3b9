"""The form of a rotation. Its layers are stored as the configuration file has them."""

from datetime import datetime, time, timedelta
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils import timezone

from alerts.accounts.people.directory import Directory
from alerts.common.durations import spell_duration
from alerts.routing.rotations.calendars import (
    MAX_CALENDAR_BYTES,
    CalendarError,
    calendar_text,
    check_calendar_url,
)
from alerts.routing.rotations.models import MAX_LAYERS, Rotation, check_layer
from alerts.web.pages.fields import LengthField
from alerts.web.rotations.fields import WallClockField
from channels.models import timezone_choices
from deliveries.forms import ClockField, HolidaysField, WeekdaysField


class RotationForm(forms.Form):
    name = forms.CharField(max_length=100)
    timezone = forms.ChoiceField(
        label="Time zone",
        choices=timezone_choices,
        help_text="Hand-overs keep their local hour when the clocks change.",
    )


class CalendarForm(forms.Form):
    url = forms.CharField(
        label="Address",
        required=False,
        max_length=2_000,
        widget=forms.URLInput,
        validators=[check_calendar_url],
        help_text="It is read every 10 minutes, and is not shown again.",
    )
    file = forms.FileField(label="Or a file", required=False, widget=forms.FileInput({"accept": ".ics"}))
    stop = forms.BooleanField(label="Stop following the calendar", required=False)

    def clean_file(self) -> str:
        if not (file := self.cleaned_data["file"]):
            return ""
        if file.size > MAX_CALENDAR_BYTES:
            raise forms.ValidationError(f"A calendar has at most {MAX_CALENDAR_BYTES // 1_000_000} MB.")
        try:
            return calendar_text(file.read())
        except CalendarError as error:
            raise forms.ValidationError(f"{error}.") from None

    def clean(self) -> None:
        if self.cleaned_data.get("url") and self.cleaned_data.get("file"):
            raise forms.ValidationError("Give the calendar's address or its file, and not both.")


class LayerForm(forms.Form):
    people = forms.CharField(label="People", required=False, widget=forms.HiddenInput)  # on_call.js edits it
    start = WallClockField(
        label="First turn starts", required=False, help_text="Every hand-over is at this time of day."
    )
    every = LengthField(
        label="Each turn lasts",
        required=False,
        widget=forms.TextInput({"placeholder": "7d"}),
        help_text="Such as 12h or 1d. Leave it empty for a week.",
    )
    opens = ClockField(label="Working hours from", required=False)
    closes = ClockField(label="Until", required=False)
    days = WeekdaysField(
        label="Working days", help_text="With none ticked, every day. Other days use no turn."
    )
    holidays = HolidaysField(help_text="This layer has nobody on these days.")
    timezone = forms.ChoiceField(
        label="Time zone of this layer",
        required=False,
        choices=lambda: [("", "The rotation's"), *timezone_choices()],
    )

    def __init__(self, stored: dict[str, Any], directory: Directory, **options: Any) -> None:
        self.stored, self._directory = stored, directory
        today = timezone.localdate()
        opens, _, closes = stored.get("hours", "").partition("-")
        start = datetime.combine(today - timedelta(days=today.weekday()), time(9))
        if start > timezone.make_naive(timezone.now()):
            start -= timedelta(weeks=1)
        initial = {**stored, "opens": opens, "closes": closes}
        initial["people"] = " ".join(stored.get("people", ()))
        initial["start"] = datetime.fromisoformat(stored["start"]) if stored else start
        super().__init__(initial=initial, **options)

    @property
    def is_limited(self) -> bool:
        return bool(self.stored.keys() & {"hours", "days", "holidays", "timezone"})

    def clean_people(self) -> list[str]:
        """Someone who has left stays where they were saved, so that the rest can still be edited."""
        people: list[str] = []
        for name in self.cleaned_data["people"].split():
            contact = self._directory.find_user(name)
            if contact.miss and name not in self.stored.get("people", ()):
                raise forms.ValidationError(f"{name} is not an active user.")
            people += contact.addresses or [name]
        return people

    def clean(self) -> None:
        given = self.cleaned_data
        if self.errors or not given["people"]:
            return
        if not given["start"]:
            raise forms.ValidationError({"start": "This field is required."})
        if given["every"] is None:
            given["every"] = timedelta(weeks=1)
        if (given["opens"] is None) != (given["closes"] is None):
            raise forms.ValidationError("Give both ends of the working hours, or neither.")
        check_layer(self.layer(""))

    def layer(self, zone: str) -> dict[str, Any]:
        """Of a valid form with people, in a rotation of this zone."""
        given = self.cleaned_data
        keys = {
            "people": given["people"],
            "start": f"{given['start']:%Y-%m-%d %H:%M}",
            "every": spell_duration(given["every"]),
            "hours": given["opens"] and f"{given['opens']:%H:%M}-{given['closes']:%H:%M}",
            "days": given["days"],
            "holidays": given["holidays"],
            "timezone": given["timezone"] != zone and given["timezone"],
        }
        return {key: value for key, value in keys.items() if value}


def layer_forms(rotation: Rotation, directory: Directory, posted: QueryDict | None = None) -> list[LayerForm]:
    """The rotation's layers, and two empty ones up to the limit."""
    layers: list[dict[str, Any]] = [*rotation.layers, {}, {}][:MAX_LAYERS]
    if not rotation.layers:
        layers.append({})
    return [LayerForm(one, directory, data=posted, prefix=f"layer{n}") for n, one in enumerate(layers)]
