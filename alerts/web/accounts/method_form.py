from datetime import timedelta
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db import transaction

from alerts.accounts.models import User
from alerts.accounts.roles import Permission
from alerts.routing.contacts.editing import SLACK_BOT, save_method
from alerts.routing.contacts.models import ContactMethod
from alerts.web.pages.fields import LengthField
from channels.message import Severity
from channels.models import Channel

_URL_HELP = (
    "Such as ntfys://ntfy.sh/topic, pover://user@token or twilio://sid:token@from/to; appriseit.com has each "
    "service's form. It is stored encrypted and never shown again."
)


class MethodForm(forms.Form):
    bot = forms.ModelChoiceField(
        Channel.objects.filter(type=SLACK_BOT),
        label="Slack bot channel",
        empty_label=None,
        help_text="Its app sends the message. Nothing is posted in its Slack channel.",
    )
    slack_id = User._meta.get_field("slack_id").formfield(required=True)
    url = forms.CharField(
        label="Apprise URL", help_text=_URL_HELP, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    after = LengthField(
        required=False,
        max_length=40,
        help_text="Such as 5m, counted from the first method. Leave it empty for at once.",
    )
    severities = forms.MultipleChoiceField(
        choices=Severity.choices[::-1], required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, data: Any, method: ContactMethod, editor: User) -> None:
        initial = {"bot": method.bot, "slack_id": method.user.slack_id, "severities": method.severities}
        super().__init__(data, initial=initial | {"after": method.after or ""})
        self.method, self._editor = method, editor
        if method.type != ContactMethod.Type.SLACK:
            del self.fields["bot"], self.fields["slack_id"]
        if method.type != ContactMethod.Type.APPRISE:
            del self.fields["url"]
        elif method.pk:
            self.fields["url"].required = False
            self.fields["url"].help_text += " Leave it empty to keep the stored one."

    def clean_slack_id(self) -> str:
        return str(User._meta.get_field("slack_id").clean(self.cleaned_data["slack_id"], self.method.user))

    def clean_after(self) -> timedelta:
        return self.cleaned_data["after"] or timedelta()

    def save(self) -> bool:
        """If it is refused, the form has the errors."""
        method, given = self.method, self.cleaned_data
        method.after, method.bot = given["after"], given.get("bot")
        method.severities = [severity for severity in Severity.values if severity in given["severities"]]
        manages_channels = self._editor.can(Permission.MANAGE_NOTIFICATIONS)
        try:
            with transaction.atomic():
                if "slack_id" in self.changed_data:
                    method.user.slack_id = given["slack_id"]
                    method.user.save(update_fields=["slack_id"])
                    method.channel = Channel.with_built_in.filter(id=method.channel_id or 0).first()
                save_method(method, given.get("url", ""), manages_channels=manages_channels)
        except ValidationError as invalid:
            for name, errors in invalid.error_dict.items():
                self.add_error(name if name in self.fields else None, ValidationError(errors))
        return not self.errors
