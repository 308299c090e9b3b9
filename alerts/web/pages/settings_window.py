"""A window on a workflow's or a table's page that edits one group of its settings."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from alerts.common.edit_conflicts import ConflictError, ensure_unchanged, version_of
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset
from alerts.web.pages import pending
from deliveries.db.locks import alerts_lock


def settings_window(
    request: HttpRequest,
    pk: int,
    subject: str,
    form_class: type[Form],
    read: Callable[[list[int]], Mapping[int, Any]],
    save: Callable[[dict[int, Any]], object],
    shown: Callable[[Any], Any] = lambda stored: stored,
    types: Collection[str] = WORKFLOW_TYPES,
) -> HttpResponse:
    """`read` and `save` deal in named tuples of the form's fields, by asset."""
    asset = get_object_or_404(Asset, type__in=types, pk=pk)
    failure = f"Failed to save {subject.lower()}"
    context = {"title": f"{subject} for {asset}", "failure": failure}
    if request.method != "POST":
        stored = read([pk])[pk]
        drawn = {"form": form_class(initial=shown(stored)._asdict()), "version": version_of(stored)}
        return render(request, "pages/settings_window.html", context | drawn)
    form, version = form_class(request.POST), request.POST.get("version", "")
    with alerts_lock():
        if not form.is_valid():
            drawn = {"form": form, "version": version}
            return render(request, "pages/settings_form.html", context | drawn, status=422)
        stored = read([pk])[pk]
        try:
            ensure_unchanged(stored, version)
        except ConflictError as error:
            return pending.refused(failure, error)
        save({pk: stored._replace(**form.cleaned_data)})
    return pending.saved(f"{subject} saved", "workflowsChanged")
