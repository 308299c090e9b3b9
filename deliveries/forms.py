"""Form fields for weekly windows, and the form that quiet hours share wherever they are edited."""

import re
from typing import Any

from django import forms

from deliveries.days_off import clean_holidays
from deliveries.models import QuietHours
from deliveries.windows import WEEKDAYS, in_week_order


class WeekdaysField(forms.MultipleChoiceField):
    widget = forms.CheckboxSelectMultiple

    def __init__(self, **options: Any) -> None:
        super().__init__(
            choices=[(key, name[:3]) for key, name in WEEKDAYS.items()], required=False, **options
        )

    def clean(self, value: Any) -> list[str]:
        return in_week_order(super().clean(value))


class ClockField(forms.TimeField):
    def __init__(self, **options: Any) -> None:
        super().__init__(widget=forms.TimeInput({"type": "time"}, format="%H:%M"), **options)


class EndDayField(forms.ChoiceField):
    def __init__(self) -> None:
        super().__init__(
            label="Ends on",
            choices=[("", "The same or the next day"), *WEEKDAYS.items()],
            required=False,
            help_text="Pick a day for a longer window, such as Friday evening to Monday morning.",
        )


class HolidaysField(forms.Field):
    """A line of countries, regions and dates. It cleans to the list that `days_off` takes."""

    def __init__(self, *, required: bool = False, help_text: str = "", **kwargs: Any) -> None:
        how = "List countries, regions or dates, such as IT, US-CA, 2027-12-24."
        super().__init__(required=required, help_text=f"{help_text} {how}".strip(), **kwargs)

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list | tuple) else value

    def to_python(self, value: Any) -> list[str]:
        try:
            return clean_holidays(re.split(r"[\s,;]+", self.prepare_value(value) or ""))
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(list(initial or ()), data)


class QuietHoursForm(forms.ModelForm):
    """The window alone. Whoever uses it gives the row its name, and says to whom it applies."""

    days = WeekdaysField(label="Starts on", help_text="With none ticked, every day.")
    start = ClockField(label="From")
    end = ClockField(label="Until", help_text="At or before the start, this is on the next day.")
    end_day = EndDayField()
    holidays = HolidaysField(help_text="Quiet all day on these too.")

    class Meta:
        model = QuietHours
        fields = ["days", "start", "end", "end_day", "timezone", "holidays", "allow_critical"]
        help_texts = {"allow_critical": "A failed run is critical."}
