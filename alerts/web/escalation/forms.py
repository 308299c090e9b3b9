from datetime import timedelta
from typing import Any

from django import forms

from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.routing.escalation.configure import (
    HandlingSettings,
    check_settings,
    read_summaries,
    spell_summaries,
)
from alerts.routing.escalation.models import MAX_STEPS, ROLES, Policy, check_delay, written_steps
from alerts.routing.escalation.schedule import EscalationStep
from alerts.routing.rotations.models import Rotation
from alerts.routing.rules.wording import user_label
from alerts.web.pages.fields import LengthField
from channels.models import Channel


class SummariesField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return spell_summaries(value) if isinstance(value, timedelta) else value

    def clean(self, value: Any) -> timedelta | None:
        try:
            return read_summaries(super().clean(value))
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class HandlingForm(forms.Form):
    policy_id = forms.ModelChoiceField(
        Policy.objects.all(),
        label="Escalation policy",
        required=False,
        empty_label="None",
        help_text="What happens while nobody acknowledges an alert.",
    )
    after_failures = forms.IntegerField(
        label="Alert after this many failures in a row",
        help_text="The earlier ones are recorded, and sent to nobody. With 1, every failure alerts.",
    )
    summarise_every = SummariesField(
        label="Summarise repeats every",
        required=False,
        help_text="Such as 2h. Leave it empty for one summary after an hour and then every four. "
        "With off, every failure is sent, and pages again.",
    )

    def clean_policy_id(self) -> int | None:
        policy: Policy | None = self.cleaned_data["policy_id"]
        return policy.pk if policy else None

    def clean(self) -> None:
        check_settings(HandlingSettings(**self.cleaned_data))


class PolicyForm(forms.Form):
    name = forms.CharField(max_length=100)
    remind_every = LengthField(
        required=False,
        help_text="Such as 30m. Those who have heard are told again. Leave it empty for never.",
    )
    reminders = forms.IntegerField(help_text="At most this many.")


class StepForm(forms.Form):
    after = LengthField(required=False, help_text="Counted from the first sending, such as 1h.")
    channels = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    teams = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    users = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    roles = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    on_call = forms.MultipleChoiceField(
        label="Whoever is on call", required=False, widget=forms.CheckboxSelectMultiple
    )
    next_on_call = forms.MultipleChoiceField(
        label="Whoever is next on call", required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, choices: dict[str, dict[str, str]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        for key, labels in choices.items():
            # What has gone since stays where it was saved, so that the rest can still be edited.
            gone = {name: f"{name} (gone)" for name in self.initial.get(key, ()) if name not in labels}
            self.fields[key].choices = list((labels | gone).items())  # type: ignore[attr-defined]

    def clean(self) -> None:
        if self.errors or not any(self.cleaned_data.values()):
            return
        if self.cleaned_data["after"] is None:
            raise forms.ValidationError({"after": "Say after how long, or untick everyone."})
        check_delay(self.cleaned_data["after"])


def step_forms(policy: Policy, posted: Any = None) -> list[StepForm]:
    """The policy's steps, and empty ones up to the limit."""
    names = {
        **dict.fromkeys(("on_call", "next_on_call"), Rotation.objects.values_list("name", flat=True)),
        "channels": Channel.objects.values_list("name", flat=True),
        "teams": Team.objects.values_list("name", flat=True),
    }
    users = User.objects.filter(is_active=True).order_by("email").values_list("email", "name")
    choices = {key: {name: name for name in names[key]} for key in names} | {
        "users": {email: user_label(email, name) for email, name in users},
        "roles": ROLES,
    }
    count = min(len(policy.steps) + 2, MAX_STEPS)
    steps: list[dict[str, Any]] = [*policy.steps, {}, {}][:count]
    return [StepForm(choices, data=posted, initial=step, prefix=f"step{n}") for n, step in enumerate(steps)]


def posted_steps(valid: list[StepForm]) -> list[dict[str, Any]]:
    return written_steps(EscalationStep(**form.cleaned_data) for form in valid if form.cleaned_data["after"])
