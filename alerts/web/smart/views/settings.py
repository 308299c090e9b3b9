"""The global settings and a pipeline's overrides are one page, told apart by whether it has a pipeline."""

import json
from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.common.edit_conflicts import ConflictError, ensure_unchanged, version_of
from alerts.common.progress import Progress
from alerts.detection.smart.configure import save_settings
from alerts.detection.smart.models import Entity, SmartSettings
from alerts.detection.smart.policy import BUILT_IN, GLOBAL, Choices, stored_choices
from alerts.detection.smart.simulate import charted, simulate
from alerts.facts.catalog.models import Asset
from alerts.web.pages import pending
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.progress import with_progress
from alerts.web.pages.shell import render_page
from alerts.web.smart.views.chart import Mark, charts_of
from alerts.web.smart.views.form import DetectorForm
from deliveries.db.locks import alerts_lock

FAILURE = "Failed to save smart alerts"
TO_SAVE_GLOBAL, TO_SAVE_OVERRIDES = Permission.MANAGE_NOTIFICATIONS, Permission.MANAGE_WORKFLOW_ALERTS
MOST_SHOWN = 200


@requires(Permission.READ)
def settings_page(request: HttpRequest, pk: int | None = GLOBAL) -> HttpResponse:
    context = _form_context(request, pk)
    overriding = SmartSettings.objects.exclude(asset=None).select_related("asset").order_by("asset__name")
    context |= {
        "title": str(context["pipeline"] or "Smart alerts"),
        "overriding": overriding[:MOST_SHOWN] if pk is GLOBAL else (),
    }
    return render_page(request, "smart/settings.html", context)


@requires(TO_SAVE_GLOBAL)
@require_POST
def save_global(request: HttpRequest) -> HttpResponse:
    return _save(request, GLOBAL)


@requires(TO_SAVE_OVERRIDES)
@require_POST
def save_overrides(request: HttpRequest, pk: int) -> HttpResponse:
    return _save(request, pk)


def _save(request: HttpRequest, pk: int | None) -> HttpResponse:
    with alerts_lock():
        context = _form_context(request, pk, posted=True)
        if not context["form"].is_valid():
            return _with_errors(request, context)
        try:
            ensure_unchanged(context["stored"], context["version"])
        except ConflictError as error:
            return pending.refused(FAILURE, error)
        save_settings({pk: context["form"].choices})
    response = render(request, "smart/form.html", _form_context(request, pk))
    response["HX-Trigger"] = json.dumps({"toast": "Smart alerts saved"})
    return response


@requires(Permission.READ)
@require_POST
def simulation(request: HttpRequest, pk: int | None = GLOBAL) -> HttpResponseBase:
    context = _form_context(request, pk, posted=True)
    if not context["form"].is_valid():
        return _with_errors(request, context)
    return with_progress("Reading the stored batches", partial(_simulated, request, pk, context))


def _simulated(request: HttpRequest, pk: int | None, context: dict[str, Any], progress: Progress) -> str:
    entities = Entity.objects.select_related("asset").order_by("asset__name", "name", "key")
    unsaved, now = {pk: context["form"].choices}, timezone.now()
    entities = entities if pk is GLOBAL else entities.filter(asset=pk)
    result = simulate(list(entities), unsaved, now, progress.step(0, 0.9))
    # Those that would have fired come first, and the chart shows the first unless one is asked for.
    offered = list(dict.fromkeys([*(entity for entity, _ in result.fired), *result.entities]))
    asked = [entity for entity in offered if str(entity.pk) == request.POST.get("entity")]
    context |= {"result": result, "fired": result.fired[:MOST_SHOWN], "offered": offered[:MOST_SHOWN]}
    if chosen := next(iter(asked + offered), None):
        progress.step(0.9, 1, "Drawing the chart")
        outcome = charted(chosen, unsaved, now)
        marks = [Mark(f.at, f.type, f.severity, f.message) for f in outcome.findings]
        context |= {"chosen": chosen, "charts": charts_of(outcome.points, marks, "Would have fired")}
        context["offered"] = list(dict.fromkeys([*context["offered"], chosen]))
    return render_to_string("smart/simulation.html", context, request)


def _form_context(request: HttpRequest, pk: int | None, posted: bool = False) -> dict[str, Any]:
    pipeline = None if pk is GLOBAL else get_object_or_404(Asset.objects.workflows(), pk=pk)
    arguments = [pipeline.pk] if pipeline else []
    choices = stored_choices(arguments)
    stored = choices.get(pk, Choices())
    parent = BUILT_IN.under(choices[GLOBAL]) if pipeline else None
    return {
        "pipeline": pipeline,
        "stored": stored,
        "form": DetectorForm(stored, parent, request.POST if posted else None),
        "version": request.POST.get("version", "") if posted else version_of(stored),
        "urls": {name: reverse(f"smart:{name}", args=arguments) for name in ("settings", "save", "simulate")},
        "may_save": user_of(request).can(TO_SAVE_OVERRIDES if pipeline else TO_SAVE_GLOBAL),
        "failure": FAILURE,
    }


def _with_errors(request: HttpRequest, context: dict[str, Any]) -> HttpResponse:
    response = render(request, "smart/form.html", context, status=422)
    response["HX-Retarget"], response["HX-Reswap"] = "#smart-form", "outerHTML"
    return response
