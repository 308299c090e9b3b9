from typing import Any

import orjson
from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest, QueryDict
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.incidents.alerts.models import State
from alerts.incidents.causes.incidents import open_followers
from alerts.routing.raising import MAX_NOTE, acknowledge
from alerts.web.alerts.filters import AlertFilters
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.ids import IdField
from alerts.web.pages.shell import is_htmx


class _IdsField(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[int]:
        return list(map(IdField().clean, value or ()))


class _Acknowledgement(forms.Form):
    alert = _IdsField(required=False)
    # Instead of ids: every open alert that these filters matched when the newest alert was `up_to`.
    filters = forms.CharField(required=False)
    up_to = IdField(required=False)
    note = forms.CharField(required=False)
    followers = forms.BooleanField(required=False)

    def clean_note(self) -> str:
        # Browsers count a line break as one character, and send two.
        note: str = self.cleaned_data["note"].replace("\r\n", "\n")
        if len(note) > MAX_NOTE:
            raise forms.ValidationError(f"A note may have at most {MAX_NOTE:,} characters.")
        return note

    def ids(self) -> set[int]:
        if (newest := self.cleaned_data["up_to"]) is None:
            return set(self.cleaned_data["alert"])
        alerts = AlertFilters(QueryDict(self.cleaned_data["filters"])).alerts()
        return set(alerts.filter(state=State.OPEN, id__lte=newest).values_list("id", flat=True))


@requires(Permission.ACKNOWLEDGE_ALERTS)
@require_POST
def acknowledge_alerts(request: HttpRequest) -> HttpResponse:
    form = _Acknowledgement(request.POST)
    if not form.is_valid():
        faults = " ".join(str(fault) for faults in form.errors.values() for fault in faults)
        return HttpResponseBadRequest(faults, content_type="text/plain; charset=utf-8")
    ids = form.ids()
    asked = ids.union(open_followers(ids)) if form.cleaned_data["followers"] else ids
    done = acknowledge(asked, by=user_of(request).email, note=form.cleaned_data["note"])
    told = outcome_in_words(len(done), len(asked))
    if is_htmx(request):
        events = orjson.dumps({"toast": told, "acknowledged": True}).decode()
        return HttpResponse(status=204, headers={"HX-Trigger": events})
    messages.success(request, told)
    return redirect("alerts:detail", *ids) if len(ids) == 1 else redirect("alerts:list")


def outcome_in_words(done: int, asked: int) -> str:
    if not done:
        return "Already acknowledged, so nothing changed." if asked else "No alert was selected."
    rest = f" {asked - done:,} had been acknowledged already." if done < asked else ""
    return f"Acknowledged {done:,} alert{pluralize(done)}.{rest}"
