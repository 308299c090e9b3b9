"""The rule form, and what it asks the server while someone edits."""

from collections import defaultdict
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.common.edit_conflicts import ConflictError
from alerts.facts.catalog.models import Asset
from alerts.routing.resolver.audience import Audience
from alerts.routing.resolver.rule_warnings import warnings_on
from alerts.routing.resolver.trial import TrialAnswer, try_destination
from alerts.routing.rules import wording
from alerts.routing.rules.coverage import covered_by
from alerts.routing.rules.editing import RuleError, StaleRuleError, save_rule
from alerts.routing.rules.matching import Matcher
from alerts.routing.rules.models import Rule
from alerts.web.pages import pending
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.pending import faults_of
from alerts.web.pages.shell import render_page
from alerts.web.rules.forms import PostedParts, RuleForm
from alerts.web.rules.views.rows import form_rows
from alerts.web.templating.editor import warn_of_placeholders
from alerts.web.templating.forms import posted_rule, posted_template
from templates_app.models import SavedTemplate

FAILURE = "Failed to save the rule"
_ASSETS_NAMED = 5


@requires(Permission.MANAGE_NOTIFICATIONS)
def edit_rule(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    rule = _rule(pk)
    if request.method == "POST":
        return _save(request, rule)
    context = {
        "title": "Edit rule" if pk else "New rule",
        "rule": rule,
        "form": RuleForm(instance=rule),
        "failure": FAILURE,
        "saved_templates": SavedTemplate.objects.all(),
        **form_rows(rule),
    }
    return render_page(request, "rules/form.html", context)


def _save(request: HttpRequest, rule: Rule) -> HttpResponse:
    if rule.pk and request.POST.get("version") != str(rule.stamp):
        return pending.refused(FAILURE, ConflictError())
    form, parts = RuleForm(request.POST, instance=rule), PostedParts(request.POST, rule)
    faults = [*faults_of(form), *parts.faults]
    try:
        rule.use_template(posted_template(request.POST))
    except ValidationError as invalid:
        faults += invalid.messages
    if not faults:
        for name, value in parts.values().items():
            setattr(rule, name, value)
        try:
            save_rule(rule)
        except StaleRuleError:
            return pending.refused(FAILURE, ConflictError())
        except RuleError as refusal:
            faults = [fault.message for fault in refusal.faults]
    if faults:
        return pending.refused(FAILURE, ValidationError(faults))
    messages.success(request, f"Saved the rule “{rule}”.")
    warn_of_placeholders(request, rule.wording)
    return HttpResponse(headers={"HX-Redirect": reverse("rules:detail", args=[rule.pk])})


@requires(Permission.MANAGE_NOTIFICATIONS)
@require_POST
def outlook(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """The rule as it stands in the form. Rows that are not filled in yet are left out."""
    parts = PostedParts(request.POST, _rule(pk))
    context = outlook_of(Matcher(Rule(**parts.values()))) if parts.sources else {}
    return render(request, "rules/live_outlook.html", context)


def outlook_of(matcher: Matcher) -> dict[str, Any]:
    covered = sorted(subject.label for subject in covered_by(matcher))
    warnings = defaultdict(list)
    for path, message in warnings_on(matcher.parts, Audience()):
        warnings[path[0]].append(message)
    return {
        "sentence": wording.sentence(matcher.parts),
        "known": Asset.objects.filter(type__in=matcher.parts.sources).count(),
        "covered": len(covered),
        "examples": covered[:_ASSETS_NAMED],
        "unnamed": len(covered[_ASSETS_NAMED:]),
        "warnings": dict(warnings),
    }


@requires(Permission.MANAGE_NOTIFICATIONS)
@require_POST
def test_destination(request: HttpRequest) -> HttpResponse:
    form = RuleForm(request.POST)
    try:
        if faults := faults_of(form, "connect_timeout", "read_timeout"):
            raise ValidationError(faults)
        destination = PostedParts(request.POST).destination(request.POST.get("test", ""))
        rule = posted_rule(request.POST)
    except ValidationError as invalid:
        answers = [TrialAnswer("bad", message) for message in invalid.messages]
    else:
        timeouts = form.cleaned_data["connect_timeout"], form.cleaned_data["read_timeout"]
        answers = try_destination(destination, user_of(request).email, timeouts, rule)
    return render(request, "rules/answers.html", {"answers": answers})


def _rule(pk: int | None) -> Rule:
    return Rule() if pk is None else get_object_or_404(Rule, pk=pk)
