"""Adding alerts to many workflows, and removing them. GET draws the window, and POST does it."""

from collections.abc import Callable

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.template.defaultfilters import pluralize

from alerts.accounts.roles import Permission
from alerts.facts.catalog.models import Asset
from alerts.routing.workflows.models import Subscription
from alerts.routing.workflows.subscriptions import Choice, add_channels, remove_channels
from alerts.web.pages import pending
from alerts.web.pages.access import demand, requires, user_of
from alerts.web.pages.ids import posted_ids
from alerts.web.workflows.views.filters import WorkflowFilter
from alerts.web.workflows.views.picker import FAILURE, picker_context, posted_choice


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
def add_alerts(request: HttpRequest) -> HttpResponse:
    demand(request, Permission.VIEW_NOTIFICATIONS)
    if request.method == "POST":
        return _change(request, add_channels, "Alerts added to")
    return render(request, "workflows/bulk.html", {**picker_context({}), "ids": _selected(request)})


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
def remove_alerts(request: HttpRequest) -> HttpResponse:
    demand(request, Permission.VIEW_NOTIFICATIONS)
    if request.method == "POST":
        return _change(request, remove_channels, "Alerts removed from")
    ids, context = _selected(request), picker_context({})
    used = set(Subscription.objects.filter(asset__among=ids).values_list("channel", flat=True).distinct())
    context["others"] = [row for row in context["others"] if row.channel.pk in used]
    rotations = Subscription.objects.filter(asset__among=ids, channel=None) if None in used else ()
    context["rotations"] = sorted({name for picked in rotations for name in picked.recipients})
    return render(request, "workflows/bulk.html", {**context, "ids": ids, "removing": True})


def _selected(request: HttpRequest) -> list[int]:
    """Fixed when the window opens, so that the number it shows is the number it changes."""
    if not request.GET.get("all"):
        return _named(request.GET)
    return list(WorkflowFilter(request.GET).workflows(user_of(request)).values_list("id", flat=True))


def _named(given: QueryDict) -> list[int]:
    ids = posted_ids(given.get("workflows", "").split())
    return list(Asset.objects.workflows().filter(id__among=ids).values_list("id", flat=True))


def _change(
    request: HttpRequest, change: Callable[[list[int], Choice], list[int]], done: str
) -> HttpResponse:
    try:
        count = len(change(_named(request.POST), posted_choice(request.POST)))
    except ValidationError as error:
        return pending.refused(FAILURE, error)
    return pending.saved(f"{done} {count:,} workflow{pluralize(count)}", "workflowsChanged")
