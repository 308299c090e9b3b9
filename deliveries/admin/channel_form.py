"""The channel form, with what `channels` cannot know of: quiet hours, and where a test should go."""

from typing import Any

from django import forms
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldAdminEmailInputWidget

from channels.forms import ChannelForm
from deliveries.models import QuietHours


class ChannelAdminForm(ChannelForm):
    quiet_hours = forms.ModelMultipleChoiceField(
        QuietHours.objects.all(),
        required=False,
        widget=UnfoldAdminCheckboxSelectMultipleWidget,
        help_text="What falls within these is held, and sent as one message when they end.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["quiet_hours"] = list(self.instance.quiet_hours.all())


class TrialAddressForm(forms.Form):
    address = forms.EmailField(widget=UnfoldAdminEmailInputWidget({"aria-label": "Send the test to"}))
