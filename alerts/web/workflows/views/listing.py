"""The Workflows page."""

from django.db.models import Count
from django.http import HttpRequest, HttpResponse

from alerts.accounts.roles import Permission
from alerts.facts.catalog.models import Asset
from alerts.insight.workflow_status import LABELS, status_conditions
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.environments import environment_choices
from alerts.web.pages.paging import page_by_name
from alerts.web.pages.shell import render_page
from alerts.web.workflows.views.bell import bells_work
from alerts.web.workflows.views.cards import cards_of
from alerts.web.workflows.views.checklist import checklist_for, first_command
from alerts.web.workflows.views.filters import WorkflowFilter

PAGE_SIZE = 24  # fills rows of one to four cards


@requires(Permission.READ)
def workflow_list(request: HttpRequest) -> HttpResponse:
    user, filters = user_of(request), WorkflowFilter(request.GET)
    found = filters.of_any_status(user)
    counts = found.aggregate(
        all=Count("id"), **{key: Count("id", filter=group) for key, group in status_conditions().items()}
    )
    status = filters.cleaned_data.get("status")
    page = page_by_name(request, filters.by_status(found), PAGE_SIZE, related=["latest"])
    places = list(Asset.objects.workflows().values_list("source", "domain").distinct())
    cards = cards_of(page.rows)
    context = {
        "title": "Workflows",
        "page": page,
        "cards": cards,
        "filters": filters.cleaned_data,
        "total": counts["all"],
        "matching": counts[status or "all"],
        "tabs": [(key, label, counts[key]) for key, label in LABELS.items() if counts[key] or key == status],
        "any_workflow": bool(places),
        "sources": sorted({source for source, _ in places if source}),
        "domains": sorted({domain for _, domain in places if domain}),
        "environments": environment_choices(filters.cleaned_data.get("environment", "")),
        "bells_work": bells_work(user, (card.bell for card in cards)),
        "checklist": checklist_for(user),
        "command": first_command(),
    }
    return render_page(request, "workflows/list.html", context)
