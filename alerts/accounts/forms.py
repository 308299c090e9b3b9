"""The forms with which people enter Tocsin and look after their own account."""

from typing import Any

from django import forms
from django.contrib.auth import password_validation
from unfold.widgets import INPUT_CLASSES, UnfoldAdminSelectWidget

from deliveries.windows import timezone_choices


class Themed(forms.BaseForm):
    """Gives text fields the admin's look."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            if isinstance(field, forms.CharField):
                field.widget.attrs["class"] = " ".join(INPUT_CLASSES)


class NewPassword(Themed, forms.Form):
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
        widget=UnfoldAdminSelectWidget,
        help_text="Pages and emails show you times in this zone.",
    )
    field_order = ["email", "name", "timezone"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.is_bound and self["timezone"].initial == "UTC":
            self.fields["timezone"].widget.attrs["data-browser-zone"] = True


class FirstAdministratorForm(WelcomeForm):
    email = forms.EmailField(
        max_length=254, widget=forms.EmailInput({"autocomplete": "username", "autofocus": True})
    )
