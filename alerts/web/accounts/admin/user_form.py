from typing import Any

from django import forms
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldBooleanSwitchWidget

from alerts.accounts.administrators import is_last_administrator
from alerts.accounts.chat_ids import USER_IDS
from alerts.accounts.models import User
from alerts.accounts.roles import GRANTABLE, Role
from alerts.web.accounts.admin.named import NamedForm

LAST_ADMINISTRATOR = "This is the only administrator who can sign in. Let another one sign in first."


class UserForm(NamedForm):
    one_by_one = forms.BooleanField(
        label="Choose permissions",
        required=False,
        widget=UnfoldBooleanSwitchWidget,
        help_text="Grant or withhold each permission, in place of those that come with the role.",
    )
    granted = forms.MultipleChoiceField(
        label="Permissions",
        choices=[(permission.value, permission.label) for permission in GRANTABLE],
        required=False,
        widget=UnfoldAdminCheckboxSelectMultipleWidget,
    )

    class Meta:
        model = User
        fields = ["email", "name", "aliases", "timezone", "role", "is_active", *USER_IDS]
        help_texts = {
            "role": "A viewer sees workflows, alerts, channels and the log. An operator also manages "
            "workflow alerts and acknowledges. An admin can do everything.",
            "is_active": "An inactive user is signed out, and cannot be picked as a recipient.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["one_by_one"] = self.instance.custom_permissions is not None
        self.initial["granted"] = [p.value for p in GRANTABLE if p in self.instance.granted]

    def clean(self) -> None:
        super().clean()
        given = self.cleaned_data
        if is_last_administrator(self.instance):
            if given.get("role") != Role.ADMIN:
                self.add_error("role", LAST_ADMINISTRATOR)
            if not given.get("is_active"):
                self.add_error("is_active", LAST_ADMINISTRATOR)
        custom = given.get("one_by_one") and given.get("role") != Role.ADMIN
        self.instance.custom_permissions = given.get("granted", []) if custom else None
