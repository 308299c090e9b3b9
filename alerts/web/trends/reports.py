"""The pages of weekly reports."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from alerts.accounts.models import User
from alerts.accounts.roles import Permission
from alerts.common.edit_conflicts import ConflictError, ensure_unchanged, version_of
from alerts.insight.reports.configure import save_report, warnings_on_reports
from alerts.insight.reports.models import WeeklyReport, takes_reports
from alerts.insight.reports.sending import send_now
from alerts.web.pages import pending
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.shell import render_page
from channels.models import Channel
from deliveries.db.locks import rules_lock
from deliveries.forms import ClockField

FAILURE = "Failed to save the report"


class ReportForm(forms.ModelForm):
    at = ClockField(label="Time")

    class Meta:
        model = WeeklyReport
        fields = ["name", "team", "channel", "users", "day", "at", "timezone"]
        widgets = {"users": forms.CheckboxSelectMultiple}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: Any = self.fields
        suitable = [channel.pk for channel in Channel.objects.all() if takes_reports(channel)]
        fields["channel"].queryset = Channel.objects.filter(id__among=suitable).order_by("name")
        picked = [user.pk for user in self.initial.get("users", ())]
        fields["users"].queryset = User.objects.filter(Q(is_active=True) | Q(id__among=picked))
        fields["team"].empty_label, fields["channel"].empty_label = "All teams", "None"


@requires(Permission.VIEW_NOTIFICATIONS)
def report_list(request: HttpRequest) -> HttpResponse:
    reports = WeeklyReport.objects.select_related("team", "channel__health").prefetch_related(
        "users", "copies"
    )
    rows = [(one, one.next_turn(timezone.now()), said) for one, said in warnings_on_reports(reports).items()]
    return render_page(request, "trends/reports.html", {"title": "Weekly reports", "rows": rows})


@requires(Permission.MANAGE_NOTIFICATIONS)
def edit_report(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    if request.method == "POST":
        with rules_lock():
            return _save(request, _report(request, pk))
    report = _report(request, pk)
    return _page(request, ReportForm(instance=report), version_of(_values(report)))


def _save(request: HttpRequest, report: WeeklyReport) -> HttpResponse:
    version = request.POST.get("version", "")
    try:
        ensure_unchanged(_values(report), version)
    except ConflictError as error:
        return pending.refused(FAILURE, error)
    form = ReportForm(request.POST, instance=report)
    if form.is_valid():
        try:
            save_report(report, list(form.cleaned_data["users"]))
        except ValidationError as error:
            form.add_error(None, error)
    if form.errors:
        return _page(request, form, version, status=422)
    messages.success(request, f"Saved the report “{report}”.")
    return HttpResponse(headers={"HX-Redirect": reverse("reports:list")})


@requires(Permission.MANAGE_NOTIFICATIONS)
@require_POST
def send_report(request: HttpRequest, pk: int) -> HttpResponse:
    with rules_lock():
        send_now(report := _report(request, pk))
    messages.success(request, f"“{report}” goes out within a minute, unless quiet hours hold it.")
    return redirect("reports:list")


@requires(Permission.MANAGE_NOTIFICATIONS)
@require_POST
def delete_report(request: HttpRequest, pk: int) -> HttpResponse:
    with rules_lock():
        (report := _report(request, pk)).delete()
    messages.success(request, f"Deleted the report “{report}”.")
    return redirect("reports:list")


def _report(request: HttpRequest, pk: int | None) -> WeeklyReport:
    if pk is None:
        return WeeklyReport(timezone=user_of(request).timezone)
    return get_object_or_404(WeeklyReport, pk=pk)


def _values(report: WeeklyReport) -> list[str]:
    values = forms.model_to_dict(report, ReportForm.Meta.fields)
    return [str(value) for value in (values | {"users": [user.pk for user in values["users"]]}).values()]


def _page(request: HttpRequest, form: ReportForm, version: str, status: int = 200) -> HttpResponse:
    title = form.initial["name"] or "New weekly report"
    context = {"title": title, "form": form, "version": version, "failure": FAILURE}
    return render_page(request, "trends/report.html", context, status)
