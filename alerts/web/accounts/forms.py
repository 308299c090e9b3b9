"""The forms with which people enter Tocsin and look after their own account."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import password_validation
from django.contrib.auth.forms import AuthenticationForm

from alerts.accounts.chat_ids import USER_IDS
from alerts.accounts.models import User
from channels.models import timezone_choices

_ZONE_HELP = "Pages and emails show you times in this zone."


def address_field() -> forms.EmailField:
    widget = forms.EmailInput({"autocomplete": "username", "autofocus": True})
    return forms.EmailField(label="Email", max_length=254, widget=widget)


class SignInForm(AuthenticationForm):
    username = address_field()
    error_messages = AuthenticationForm.error_messages | {"invalid_login": "Wrong email or password."}

    def clean_username(self) -> str:
        """The lockout counts by this, so every spelling must count as one."""
        return str(self.cleaned_data["username"]).lower()


class AddressForm(forms.Form):
    email = address_field()


class NewPassword(forms.Form):
    password = forms.CharField(
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
        validators=[password_validation.validate_password],
        help_text="At least 8 characters, and not a common one.",
    )
    password_again = forms.CharField(
        strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)
    )

    def clean_password_again(self) -> str:
        again: str = self.cleaned_data["password_again"]
        if again != self.cleaned_data.get("password", again):
            raise forms.ValidationError("The two passwords differ.")
        return again


class WelcomeForm(NewPassword):
    """What a person says of themselves on their first visit."""

    name = forms.CharField(max_length=150, required=False, widget=forms.TextInput({"autocomplete": "name"}))
    timezone = forms.ChoiceField(
        label="Time zone",
        choices=timezone_choices,
        initial="UTC",
        help_text=_ZONE_HELP,
    )
    field_order = ["email", "name", "timezone"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.is_bound and self["timezone"].initial == "UTC":
            self.fields["timezone"].widget.attrs["data-browser-zone"] = True


class FirstAdministratorForm(WelcomeForm):
    email = address_field()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not settings.PASSWORDS:
            del self.fields["password"], self.fields["password_again"]


class ProfileForm(forms.ModelForm):
    class Meta:
        model = User
        fields = ["name", "timezone", *USER_IDS]
        help_texts = {"timezone": _ZONE_HELP}


class ChangePasswordForm(NewPassword):
    current_password = forms.CharField(
        strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )
    field_order = ["current_password"]

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = user
        self.fields["password"].label = "New password"

    def clean_current_password(self) -> None:
        if not self.user.check_password(self.cleaned_data["current_password"]):
            raise forms.ValidationError("That is not your password.")
