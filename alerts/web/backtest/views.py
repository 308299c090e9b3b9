"""Backtests of what a form holds, before it is saved."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.utils import timezone
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.common.progress import Progress
from alerts.facts.catalog.models import Asset
from alerts.insight.backtest.history import TooMuchHistoryError
from alerts.insight.backtest.report import compare
from alerts.insight.backtest.scope import narrowed, unnarrowed
from alerts.routing.escalation.models import Policy
from alerts.routing.rules.models import Rule
from alerts.routing.workflows.subscriptions import check_choices, choices_of, tidied
from alerts.web.pages.access import demand, requires
from alerts.web.pages.ids import posted_ids
from alerts.web.pages.progress import with_progress
from alerts.web.rules.forms import PostedParts
from alerts.web.templating.forms import posted_template
from alerts.web.workflows.views.picker import posted_choice
from channels.models import Channel


@requires(Permission.MANAGE_NOTIFICATIONS)
@require_POST
def backtest_rule(request: HttpRequest, pk: int | None = None) -> HttpResponseBase:
    demand(request, Permission.VIEW_NOTIFICATIONS)
    rule = Rule() if pk is None else get_object_or_404(Rule, pk=pk)
    parts = PostedParts(request.POST, rule)
    if parts.faults:
        return _refused(request, parts.faults)
    try:
        rule.use_template(posted_template(request.POST))
    except ValidationError as invalid:
        return _refused(request, invalid.messages)
    for name, value in parts.values().items():
        setattr(rule, name, value)
    rule.name, rule.active = request.POST.get("name", ""), "active" in request.POST
    if "escalation" in request.POST:
        chosen = posted_ids([pk for pk in request.POST.getlist("escalation") if pk])
        rule.escalation = Policy.objects.filter(id__among=chosen).first()
    return _report(request, rule=rule)


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
@require_POST
def backtest_workflow_alert(request: HttpRequest, pk: int) -> HttpResponseBase:
    demand(request, Permission.VIEW_NOTIFICATIONS)
    get_object_or_404(Asset.objects.with_own_channels(), pk=pk)
    choice = tidied(posted_choice(request.POST))
    try:
        check_choices({pk: choice}, choices_of([pk]), Channel.objects.in_bulk())
    except ValidationError as invalid:
        return _refused(request, invalid.messages)
    return _report(request, choices={pk: choice})


def _report(request: HttpRequest, **proposal: Any) -> HttpResponseBase:
    whole = "whole" in request.GET

    def make(progress: Progress) -> str:
        scope = unnarrowed if whole else narrowed
        try:
            history, today, proposed = scope(timezone.now(), progress=progress.step(0, 0.25), **proposal)
        except TooMuchHistoryError as refusal:
            return _faults(request, [str(refusal)])
        report = compare(history, today, proposed, progress.step(0.25, 1))
        return render_to_string("backtest/report.html", {"report": report, "whole": whole}, request)

    return with_progress("Working out who would hear", make)


def _refused(request: HttpRequest, faults: list[str]) -> HttpResponse:
    return HttpResponse(_faults(request, faults))


def _faults(request: HttpRequest, faults: list[str]) -> str:
    return render_to_string("backtest/report.html", {"faults": [one.rstrip(".") for one in faults]}, request)
