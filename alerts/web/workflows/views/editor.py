"""The window behind a workflow's bell."""

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.common.edit_conflicts import version_of
from alerts.facts.catalog.models import Asset
from alerts.routing.workflows.subscriptions import replace_choice
from alerts.web.pages import pending
from alerts.web.pages.access import demand, requires, user_of
from alerts.web.workflows.views.bell import audience_context
from alerts.web.workflows.views.picker import FAILURE, posted_choice


@requires(Permission.VIEW_NOTIFICATIONS)
def alert_editor(request: HttpRequest, pk: int) -> HttpResponse:
    workflow = get_object_or_404(Asset.objects.with_own_channels(), pk=pk)
    context = audience_context(user_of(request), workflow)
    context |= {"workflow": workflow, "version": version_of(context["choice"])}
    return render(request, "workflows/editor.html", context)


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
@require_POST
def save_alerts(request: HttpRequest, pk: int) -> HttpResponse:
    """Remove alerts comes here too, with no channel."""
    demand(request, Permission.VIEW_NOTIFICATIONS)
    get_object_or_404(Asset.objects.with_own_channels(), pk=pk)
    try:
        choice = posted_choice(request.POST)
        replace_choice(pk, choice, request.POST.get("version", ""))
    except ValidationError as error:
        return pending.refused(FAILURE, error)
    return pending.saved("Alerts saved" if choice else "Alerts removed", "workflowsChanged")
