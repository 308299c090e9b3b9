from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from alerts.accounts.roles import Permission
from alerts.facts.catalog.subjects import owners_of, runbooks_of
from alerts.incidents.alerts.models import Incident
from alerts.incidents.causes.regroup import regroup
from alerts.insight.incident.changes import changes_before
from alerts.insight.incident.earlier import earlier_than
from alerts.insight.incident.impact import downstream_of
from alerts.insight.incident.markdown import as_markdown
from alerts.insight.incident.timeline import Timeline, timeline_of
from alerts.web.alerts.action_form import ActionForm
from alerts.web.alerts.family import Family
from alerts.web.alerts.views.detail import finding_context
from alerts.web.lineage.showing import show_lineage
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.shell import is_htmx, render_page
from channels.masking import mask


@requires(Permission.READ)
@require_safe
def incident_detail(request: HttpRequest, pk: int) -> HttpResponse:
    regroup()
    incident = _incident(pk)
    family = Family(incident)
    latest = incident.alerts.select_related("asset", "run").order_by("-id").first()
    context = {
        "title": f"Incident {pk}",
        "incident": incident,
        "runbook": mask(runbooks_of([incident.asset])[incident.asset_id]),
        "owners": owners_of([incident.asset])[incident.asset_id],
        "cause": family.cause if family.cause != incident else None,
        "changes": changes_before(incident, latest.run if latest else None),
        "family": family,
        "downstream": downstream_of(incident.asset),
        "earlier": earlier_than(incident),
        "timeline": _timeline(request, incident),
        **(finding_context(latest) if latest else {}),
    }
    if is_htmx(request):
        return render(request, "incidents/live.html", context)
    return render_page(
        request, "incidents/detail.html", context | {"form": ActionForm(user=user_of(request))}
    )


@requires(Permission.READ)
@require_safe
def export_timeline(request: HttpRequest, pk: int) -> HttpResponse:
    incident = _incident(pk)
    return HttpResponse(
        as_markdown(incident, _timeline(request, incident)),
        content_type="text/markdown; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, f"incident-{pk}.md")},
    )


@requires(Permission.READ)
@require_safe
def incident_lineage(request: HttpRequest, pk: int) -> HttpResponse:
    incident = _incident(pk)
    return show_lineage(request, incident, *Family(incident).ties())


def _incident(pk: int) -> Incident:
    return get_object_or_404(Incident.objects.select_related("asset", "assignee"), pk=pk)


def _timeline(request: HttpRequest, incident: Incident) -> Timeline:
    return timeline_of(incident, with_log=user_of(request).can(Permission.VIEW_NOTIFICATION_LOGS))
