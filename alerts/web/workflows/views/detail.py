"""A workflow's own page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from alerts.accounts.roles import Permission
from alerts.common.environments import marked
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.durations import duration_of
from alerts.insight.workflow_status import troubles
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.paging import keyset_page
from alerts.web.pages.shell import render_page
from alerts.web.workflows.views.bell import audience_context
from alerts.web.workflows.views.chart import duration_chart
from channels.text import headline

RUNS_SHOWN = 25
ALERTS_SHOWN = 6


@requires(Permission.READ)
def workflow_detail(request: HttpRequest, pk: int) -> HttpResponse:
    workflow = get_object_or_404(Asset.objects.workflows().select_related("latest"), pk=pk)
    page = keyset_page(request, workflow.runs.all(), by_time="at", size=RUNS_SHOWN)
    context = {
        "title": marked(workflow.display_name or workflow.name, workflow.environment),
        "workflow": workflow,
        "trouble": troubles([pk]).get(pk),
        "page": page,
        "runs": [(run, duration_of(run), headline(run.error)) for run in page.rows],
        "chart": duration_chart(page.rows),
        "alerts": workflow.alerts.order_by("-id")[:ALERTS_SHOWN],
        "upstream": workflow.upstream.order_by("name"),
        **audience_context(user_of(request), workflow),
    }
    return render_page(request, "workflows/detail.html", context)
