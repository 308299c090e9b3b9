from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.common.edit_conflicts import ensure_unchanged, version_of
from alerts.routing.escalation.configure import delete_policy, reconsider, save_settings, settings_of
from alerts.routing.escalation.models import Policy
from alerts.routing.people.warnings import warnings_on_policy
from alerts.web.escalation.forms import HandlingForm, PolicyForm, posted_steps, step_forms
from alerts.web.pages import pending
from alerts.web.pages.access import requires
from alerts.web.pages.pending import faults_of
from alerts.web.pages.settings_window import settings_window
from alerts.web.pages.shell import render_page
from deliveries.db.locks import alerts_lock

FAILURE = "Failed to save the policy"


@requires(Permission.VIEW_NOTIFICATIONS)
def policy_list(request: HttpRequest) -> HttpResponse:
    policies = Policy.objects.annotate(workflow_count=Count("workflows")).prefetch_related("rules")
    context = {"title": "Escalation policies", "policies": policies.order_by("name")}
    return render_page(request, "escalation/list.html", context)


@requires(Permission.MANAGE_NOTIFICATIONS)
def edit_policy(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    if request.method == "POST":
        with alerts_lock():
            return _save_policy(request, _policy(pk))
    policy = _policy(pk)
    context = {
        "title": policy.name or "New escalation policy",
        "policy": policy,
        "form": PolicyForm(initial=_values(policy)),
        "steps": step_forms(policy),
        "version": version_of(_values(policy)),
        "failure": FAILURE,
    }
    return render_page(request, "escalation/policy.html", context)


def _save_policy(request: HttpRequest, policy: Policy) -> HttpResponse:
    form, steps = PolicyForm(request.POST), step_forms(policy, request.POST)
    try:
        ensure_unchanged(_values(policy), request.POST.get("version", ""))
        faults = faults_of(form) + [
            f"Step {n}, {fault}" for n, s in enumerate(steps, 1) for fault in faults_of(s)
        ]
        if faults:
            raise ValidationError(faults)
        vars(policy).update(form.cleaned_data, steps=posted_steps(steps))
        policy.full_clean()
    except ValidationError as error:
        if hasattr(error, "error_dict"):
            for key, sentences in error.message_dict.items():
                form.add_error(key if key in form.fields else None, sentences)
            error = ValidationError(faults_of(form))
        return pending.refused(FAILURE, error)
    policy.save()
    reconsider(policy)
    messages.success(request, f"Saved the policy “{policy}”.")
    for warning in warnings_on_policy(policy):
        messages.warning(request, warning)
    return HttpResponse(headers={"HX-Redirect": reverse("escalation:list")})


@requires(Permission.MANAGE_NOTIFICATIONS)
@require_POST
def remove_policy(request: HttpRequest, pk: int) -> HttpResponse:
    policy = _policy(pk)
    try:
        delete_policy(policy)
    except ValidationError as refusal:
        messages.error(request, refusal.message)
    else:
        messages.success(request, f"“{policy}” was deleted.")
    return redirect("escalation:list")


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
def edit_handling(request: HttpRequest, pk: int) -> HttpResponse:
    subject = "Escalation and noise control"
    return settings_window(request, pk, subject, HandlingForm, settings_of, save_settings)


def _policy(pk: int | None) -> Policy:
    return Policy() if pk is None else get_object_or_404(Policy, pk=pk)


def _values(policy: Policy) -> dict[str, Any]:
    return {name: getattr(policy, name) for name in ("name", "remind_every", "reminders", "steps")}
