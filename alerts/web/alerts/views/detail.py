from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from alerts.accounts.roles import Permission
from alerts.detection.expected import MEASURED_KINDS
from alerts.detection.smart.models import Entity
from alerts.detection.smart.patterns import entity_id_of
from alerts.facts.workflows.models import ALERTING, Step
from alerts.incidents.alerts.models import SMART_KINDS, Alert, Incident, Kind, Mute
from alerts.incidents.alerts.mutes import mutes_by_asset
from alerts.incidents.causes.regroup import regroup
from alerts.insight.escalation import next_steps
from alerts.insight.timeline import MAX_LOG_ROWS, prospect_of, steps_of
from alerts.routing.incidents.unsent import unsent_alerts
from alerts.web.alerts.action_form import ActionForm
from alerts.web.alerts.details import readable_details
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.shell import is_htmx, render_page
from channels.text import web_link
from channels.wording import label


@requires(Permission.READ)
@require_safe
def alert_detail(request: HttpRequest, pk: int) -> HttpResponse:
    regroup()
    alert = get_object_or_404(Alert.objects.select_related("asset", "run", "incident__assignee"), pk=pk)
    asset, user, now = alert.asset, user_of(request), timezone.now()
    steps, shortened = steps_of(alert, with_log=user.can(Permission.VIEW_NOTIFICATION_LOGS))
    context = {
        "title": f"Alert {alert.pk}",
        **finding_context(alert),
        "kind": label(alert.get_kind_display()),
        "asset_link": web_link(asset.url),
        "incident": alert.incident,
        "cause": Incident.objects.filter(followers__incident=alert.incident_id or 0).first(),
        "steps": steps,
        "shown_log_rows": MAX_LOG_ROWS if shortened else None,
        "prospect": prospect_of(alert, now),
        "escalations": next_steps(alert, now) if user.can(Permission.VIEW_NOTIFICATIONS) else [],
        "now": now,
    }
    if is_htmx(request):
        return render(request, "inbox/live.html", context)
    return render_page(request, "inbox/detail.html", context | {"form": ActionForm(user=user)})


def finding_context(alert: Alert) -> dict[str, Any]:
    now = timezone.now()
    mutes = [mute for mute in Mute.objects.filter(start__lte=now, end__gt=now) if mute.in_force_until(now)]
    steps = Step.objects.filter(run=alert.run_id or 0, asset=alert.asset_id, status__in=ALERTING)
    sort = "measured" if alert.kind in MEASURED_KINDS else alert.kind
    return {
        "alert": alert,
        "step": steps.order_by("id").first() if alert.kind == Kind.BUILD_FAILED else None,
        "unsent": alert.incident_id and unsent_alerts([alert.incident_id]).exists(),
        "mutes": mutes_by_asset(mutes, [alert.asset_id])[alert.asset_id] if mutes else [],
        # A kind shows its details by adding a template of its name.
        "details_templates": [f"inbox/kinds/{sort}.html", "inbox/kinds/default.html"],
        "details": readable_details(alert),
        "entity": Entity.objects.filter(pk=entity_id_of(alert)).first()
        if alert.kind in SMART_KINDS
        else None,
    }
