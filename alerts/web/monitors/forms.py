from django import forms

from alerts.detection.tables.configure import check_limits
from alerts.detection.tables.models import Limits
from alerts.web.pages.fields import LengthField, ListField
from channels.models import timezone_choices
from deliveries.forms import HolidaysField


class LimitsForm(forms.Form):
    freshness = LengthField(
        required=False,
        help_text="It is stale this long after its last load, such as 26h. Leave empty to learn it.",
    )
    min_rows = forms.IntegerField(
        label="Fewest rows",
        required=False,
        help_text="A smaller load raises an alert. Leave empty to learn its volume.",
    )
    watch_metrics = ListField(
        label="Metrics to watch",
        required=False,
        widget=forms.TextInput,
        help_text="Names of reported metrics, or patterns such as *.null_count, separated by commas.",
    )
    holidays = HolidaysField(
        help_text="Loads are not judged on these days. By default, they are its workflow's."
    )
    timezone = forms.ChoiceField(
        label="Time zone",
        required=False,
        choices=lambda: [("", "That of its workflow, or UTC"), *timezone_choices()],
    )

    def clean(self) -> None:
        check_limits(Limits(**self.cleaned_data))
