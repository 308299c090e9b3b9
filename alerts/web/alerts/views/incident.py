from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from alerts.accounts.roles import Permission
from alerts.incidents.alerts.models import Incident
from alerts.insight.incident.timeline import timeline_of
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.shell import render_page


@requires(Permission.READ)
@require_safe
def incident_detail(request: HttpRequest, pk: int) -> HttpResponse:
    incident = get_object_or_404(Incident, pk=pk)
    timeline = timeline_of(incident, with_log=user_of(request).can(Permission.VIEW_NOTIFICATION_LOGS))
    context = {"title": f"Incident {pk}", "incident": incident, "timeline": timeline}
    return render_page(request, "incidents/detail.html", context)
