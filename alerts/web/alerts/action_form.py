"""The one form for work on incidents: on an incident's page, an alert's page and the list."""

from typing import Any

from django import forms
from django.db.models import TextChoices
from django.http import QueryDict

from alerts.accounts.models import User
from alerts.common.durations import spell_duration
from alerts.incidents.life import ACKNOWLEDGED_FOR
from alerts.routing.raising import MAX_NOTE
from alerts.routing.rules.wording import user_label
from alerts.web.alerts.filters import AlertFilters
from alerts.web.pages.fields import LengthField
from alerts.web.pages.ids import IdField
from channels.message import Severity

NOBODY = "nobody"


class Action(TextChoices):
    ACKNOWLEDGE = "acknowledge"
    RESOLVE = "resolve"
    REOPEN = "reopen"
    ASSIGN = "assign"
    COMMENT = "comment"
    CHANGE_SEVERITY = "change_severity"
    DETACH = "detach"
    WITHDRAW = "withdraw"


class _IdsField(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[int]:
        return list(map(IdField().clean, value or ()))


class NoteForm(forms.Form):
    note = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 2, "maxlength": MAX_NOTE, "placeholder": "Note or comment"}),
    )

    def clean_note(self) -> str:
        # Browsers count a line break as one character, and send two.
        note: str = self.cleaned_data["note"].replace("\r\n", "\n")
        if len(note) > MAX_NOTE:
            raise forms.ValidationError(f"A note may have at most {MAX_NOTE:,} characters.")
        return note


class ActionForm(NoteForm):
    action = forms.ChoiceField(choices=Action.choices)
    incident = _IdsField(required=False)
    # Instead of ids: every open incident that these filters matched when the newest one was `up_to`.
    filters = forms.CharField(required=False)
    up_to = IdField(required=False)
    length = LengthField(
        label="Acknowledge for",
        required=False,
        widget=forms.TextInput({"list": "lengths", "placeholder": spell_duration(ACKNOWLEDGED_FOR)}),
    )
    assignee = forms.ChoiceField(required=False)
    new_severity = forms.ChoiceField(required=False, choices=[("", "Severity…"), *reversed(Severity.choices)])

    def __init__(self, data: QueryDict | None = None, *, user: User) -> None:
        super().__init__(data, auto_id="action-%s")
        self.user = user
        for field in self:
            field.field.widget.attrs["aria-label"] = field.label
        self.fields["assignee"].choices = self._people  # type: ignore[attr-defined]

    def _people(self) -> list[tuple[int | str, str]]:
        others = User.objects.filter(is_active=True).exclude(pk=self.user.pk).order_by("email")
        named = [
            (pk, user_label(email, name)) for pk, email, name in others.values_list("id", "email", "name")
        ]
        return [("", "Assignee…"), (self.user.pk, "Me"), (NOBODY, "Nobody"), *named]

    def clean(self) -> None:
        given, action = self.cleaned_data, self.cleaned_data.get("action")
        if action == Action.ASSIGN and given.get("assignee") == "":
            self.add_error("assignee", "Choose whom to assign it to.")
        if action == Action.CHANGE_SEVERITY and given.get("new_severity") == "":
            self.add_error("new_severity", "Choose a severity.")
        if action == Action.ACKNOWLEDGE and given.get("length") is not None and not given["length"]:
            self.add_error("length", "An acknowledgement needs some time, such as 2h.")

    def ids(self) -> set[int]:
        if (newest := self.cleaned_data["up_to"]) is None:
            return set(self.cleaned_data["incident"])
        incidents = AlertFilters(QueryDict(self.cleaned_data["filters"]), self.user).open_incidents()
        return set(incidents.filter(id__lte=newest).values_list("id", flat=True))
