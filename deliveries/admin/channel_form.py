from typing import Any

from django import forms
from unfold import widgets

from channels.models import Channel, Mentioned, Pace
from channels.provider import Provider
from channels.settings_form import SettingsForm
from deliveries.models import QuietHours


class ChannelForm(SettingsForm):
    provider: Provider
    quiet_hours = forms.ModelMultipleChoiceField(
        QuietHours.objects.all(),
        required=False,
        widget=widgets.UnfoldAdminCheckboxSelectMultipleWidget,
        help_text="What falls within these is held, and sent as one message when they end.",
    )
    mention = forms.MultipleChoiceField(
        choices=Mentioned.choices,
        required=False,
        widget=widgets.UnfoldAdminCheckboxSelectMultipleWidget,
        help_text="Called for news, reminders and escalations, by the IDs stored on users and teams.",
    )

    class Meta:
        model = Channel
        fields = [
            "name",
            "active",
            "pace",
            "digest_time",
            "digest_timezone",
            "send_recovery",
            "fallback",
            "mention",
        ]
        help_texts = {
            "pace": "With each check, failures wait for the next failure check. "
            "Immediately, they go within a second, and a burst still shares a message. "
            "A daily digest gathers them until its time."
        }
        widgets = {
            "name": widgets.UnfoldAdminTextInputWidget,
            "active": widgets.UnfoldBooleanSwitchWidget,
            "pace": widgets.UnfoldAdminSelectWidget,
            "digest_time": widgets.UnfoldAdminTextInputWidget({"type": "time"}),
            "digest_timezone": widgets.UnfoldAdminSelectWidget,
            "send_recovery": widgets.UnfoldBooleanSwitchWidget,
            "fallback": widgets.UnfoldBooleanSwitchWidget,
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk is None:
            self.initial["pace"] = Pace.default_for(self.instance)
            if self.provider.may_page:
                self._leave_pace_to_the_service()
            # Offered with the first channel, unless every workflow would then wake someone.
            self.initial["fallback"] = not (
                self.instance.is_pager or self.provider.may_page or Channel.objects.exists()
            )
        else:
            self.initial["quiet_hours"] = list(self.instance.quiet_hours.all())

    def _leave_pace_to_the_service(self) -> None:
        by_service = ("", "Immediately for an on-call service, else with each check")
        self.fields["pace"].choices = [by_service, *Pace.choices]  # type: ignore[attr-defined]
        self.fields["pace"].required, self.initial["pace"] = False, ""

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("pace") == "":
            self.cleaned_data["pace"] = Pace.default_for(self.instance)

    def clean_mention(self) -> list[str] | None:
        return (self.provider.mention_id and self.cleaned_data["mention"]) or None

    def clean_digest_time(self) -> Any:
        return self.cleaned_data["digest_time"] or self.instance.digest_time

    def clean_digest_timezone(self) -> Any:
        return self.cleaned_data["digest_timezone"] or self.instance.digest_timezone


class TrialAddressForm(forms.Form):
    address = forms.EmailField(widget=widgets.UnfoldAdminEmailInputWidget({"aria-label": "Send the test to"}))
