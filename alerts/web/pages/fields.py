"""Form fields that several pages use."""

import re
from datetime import timedelta
from typing import Any

from django import forms
from unfold.widgets import UnfoldAdminTextInputWidget

from alerts.accounts.models import User
from alerts.common.durations import read_duration, spell_duration
from alerts.routing.rules.wording import user_label


class LengthField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return spell_duration(value) if isinstance(value, timedelta) else value

    def clean(self, value: Any) -> timedelta | None:
        try:
            return read_duration(text) if (text := super().clean(value)) else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class ListField(forms.CharField):
    widget = UnfoldAdminTextInputWidget

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        if isinstance(value, list):  # from the API, where an item may hold a comma
            items = super().clean("\n".join(value)).split("\n")
        else:
            items = re.split(r"[,;\n]", super().clean(value))
        return list(dict.fromkeys(filter(None, map(str.strip, items))))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.prepare_value(initial), data)


class UsersField(forms.ModelMultipleChoiceField):
    def label_from_instance(self, user: User) -> str:
        return user_label(user.email, user.name)
