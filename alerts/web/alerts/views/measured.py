"""For the alerts of table monitors and smart alerts: the chart, and This was expected."""

import orjson
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST, require_safe

from alerts.accounts.roles import Permission
from alerts.detection.expected import mark_expected
from alerts.incidents.alerts.models import Alert
from alerts.insight.series import line_of
from alerts.web.alerts.action_form import NoteForm
from alerts.web.alerts.views.acting import refusal
from alerts.web.pages.access import requires, user_of


@requires(Permission.READ)
@require_safe
def alert_chart(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "inbox/chart.html", {"line": line_of(get_object_or_404(Alert, pk=pk))})


@requires(Permission.ACKNOWLEDGE_ALERTS)
@require_POST
def was_expected(request: HttpRequest, pk: int) -> HttpResponse:
    alert, form = get_object_or_404(Alert, pk=pk), NoteForm(request.POST)
    if not form.is_valid():
        return refusal([str(fault) for fault in form.errors["note"]])
    try:
        is_new = mark_expected(alert.pk, user_of(request).email, form.cleaned_data["note"])
    except ValidationError as error:
        return refusal(error.messages)
    events = {
        "toast": "Marked as expected." if is_new else "It is marked already.",
        "acted": {"target": "#actions"},
    }
    return HttpResponse(status=204, headers={"HX-Trigger": orjson.dumps(events).decode()})
