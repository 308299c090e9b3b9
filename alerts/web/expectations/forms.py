from django import forms

from alerts.detection.expectations.configure import check_terms
from alerts.detection.expectations.models import MAX_SCHEDULE, Terms
from alerts.web.pages.fields import LengthField
from channels.models import timezone_choices
from deliveries.forms import HolidaysField


class TermsForm(forms.Form):
    schedule = forms.CharField(
        required=False,
        max_length=MAX_SCHEDULE,
        help_text="A cron expression such as 0 2 * * *, or an interval such as every 15m.",
    )
    timezone = forms.ChoiceField(label="Time zone", choices=timezone_choices)
    holidays = HolidaysField(help_text="No run is due on these, and no stall counts.")
    grace = LengthField(label="Grace period", help_text="How late a run may start, such as 15m.")
    longest = LengthField(
        label="Longest duration", required=False, help_text="Alerts while a run is still going past this."
    )
    shortest = LengthField(
        label="Shortest duration", required=False, help_text="Alerts when a run succeeds sooner than this."
    )
    paused = forms.BooleanField(required=False, help_text="A paused workflow expects nothing.")

    def clean_schedule(self) -> str:
        return " ".join(self.cleaned_data["schedule"].split())

    def clean(self) -> None:
        check_terms(Terms(**self.cleaned_data))
